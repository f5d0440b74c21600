"""Run the installed command."""

import subprocess
import sys
from pathlib import Path

SCARLINE = Path(sys.executable).with_name("scarline")


def run(*arguments):
    return subprocess.run([SCARLINE, *map(str, arguments)], capture_output=True, text=True)
