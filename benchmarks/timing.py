"""Time one case through the command and through Python, beside its peer."""

import json
import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

SCARLINE = Path(sys.executable).with_name("scarline")
REPEAT_FOR_S, MOST_REPEATS = 8, 5
_IN_PYTHON = """
import json, sys, time, scarline
work, options = getattr(scarline, sys.argv[1]), json.loads(sys.argv[2])
start = time.perf_counter()
if sys.argv[1] in ("prepare", "evaluate"):
    work(options.pop("detections"), "out", **options)
else:
    work(**options).save("out")
print(time.perf_counter() - start)
"""


@dataclass
class Case:
    feature: str
    size: str
    amount: float | None
    """Rows or cells, by which growth is judged against the feature's previous case."""
    command: str
    options: dict
    """The same for the command and for Python. Paths are relative to the case's folder."""
    make: tuple | None = None
    """A function that writes the input, and its arguments after the folder."""
    function: str | None = None
    """In the `scarline` package, if the feature has one."""
    peer: tuple[str, Callable[[Path], float]] | None = None
    """A name, and a function of the folder that returns the peer's seconds."""
    folder: str = ""
    """Cases that name the same folder share an input."""
    peer_is_library: bool = False
    """Its time leaves out starting up, so it stands beside our time in Python."""

    def arguments(self):
        words = [
            SCARLINE,
            *self.command.split(),
            "--out",
            "out/model.onnx" if self.command == "train" else "out",
        ]
        for name, given in self.options.items():
            for value in given if isinstance(given, list) else [given]:
                words.append(value if name == "detections" else f"--{name.replace('_', '-')}={value}")
        return words


def measure(command, folder):
    """Seconds on the clock, peak megabytes, and what it printed."""
    start = time.perf_counter()
    with subprocess.Popen(list(map(str, command)), cwd=folder, stdout=subprocess.PIPE, text=True) as process:
        printed = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"Failed in {folder}: {' '.join(map(str, command))}")
    return time.perf_counter() - start, usage.ru_maxrss / 1024, printed


def apart(function, *arguments):
    """Run a function in a process of its own, since a child's peak memory starts from its parent's."""
    call = f"import {function.__module__} as m; print(m.{function.__name__}(*{list(map(str, arguments))}))"
    return measure([sys.executable, "-c", call], Path(__file__).parent)[2].splitlines()[-1]


def median_of(run):
    """Repeat a quick run."""
    start, results = time.perf_counter(), []
    while not results or (time.perf_counter() - start < REPEAT_FOR_S and len(results) < MOST_REPEATS):
        results.append(run())
    return [statistics.median(values) for values in zip(*results, strict=True)]


def through_python(case, folder):
    options = json.dumps(case.options, default=str)
    return [float(measure([sys.executable, "-c", _IN_PYTHON, case.function, options], folder)[2].split()[-1])]
