"""The one error that users are meant to see."""


class InputError(ValueError):
    """Something given to scarline cannot be used. The message names the file, the finding and the way out."""


def missing_extra(need: str, extra: str) -> InputError:
    return InputError(f"{need}. Install it with: pip install 'scarline[{extra}]'")
