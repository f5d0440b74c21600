"""Read API keys from the environment, and keep them out of messages and logs."""

import logging
import os
import re

from scarline.errors import InputError

FIRMS_KEY = "SCARLINE_FIRMS_KEY", "FIRMS_MAP_KEY"
OPEN_METEO_KEY = "SCARLINE_OPEN_METEO_KEY", "OPEN_METEO_API_KEY"
_in_use: set[str] = set()


def read_key(variables: tuple[str, ...]) -> str | None:
    for variable in variables:
        if key := os.environ.get(variable, "").strip().strip("\"'"):
            if not re.fullmatch(r"[\w-]+", key, re.ASCII):
                raise InputError(f"{variable} holds characters that no key has. Set it to the key alone.")
            _in_use.add(key)
            return key
    return None


def without_keys(text: str) -> str:
    for key in _in_use:
        text = re.sub(re.escape(key), "[key]", text, flags=re.IGNORECASE)
    return text


def _hide_keys(record: logging.LogRecord) -> bool:
    record.msg, record.args = without_keys(record.getMessage()), ()
    return True


# These log each request's address, and a key is part of it.
for _name in ("urllib3.connectionpool", "urllib3.connection", "urllib3.poolmanager"):
    logging.getLogger(_name).addFilter(_hide_keys)
