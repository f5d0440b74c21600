"""Train spread models. This package alone needs PyTorch."""

from importlib.util import find_spec

from scarline.errors import InputError


def require_pytorch() -> None:
    if not all(map(find_spec, ("torch", "onnx", "onnxscript"))):
        raise InputError("This needs PyTorch. Install it with: pip install 'scarline[train]'")
