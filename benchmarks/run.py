"""Time every feature on a small input, a usual one and ten times that, and print the table of docs/speed.md.

    python benchmarks/run.py DATA [--only FEATURE] [--scratch DIR]

DATA is the folder of real data. Peers are timed where they are installed: `saga_cmd`, GDAL's Python tools and
elapid. It takes about 35 minutes on two cores, and 10 GB of scratch space.
"""

import argparse
import compileall
import shutil
import tempfile
from importlib.util import find_spec
from pathlib import Path

import burns
import factors
import fetch
import spread
import susceptibility
from timing import apart, measure, median_of, through_python

COLUMNS = ["Feature", "Input", "Command, s", "Python, s", "Peak MB", "Growth", "Beside", "Ratio"]


def ratio(ours, theirs):
    return f"{theirs / ours:.1f} times as fast" if ours < theirs else f"{ours / theirs:.1f} times as long"


def row_of(case, folder, before):
    if case.make and not folder.exists():
        unfinished = folder.with_name("unfinished")
        shutil.rmtree(unfinished, ignore_errors=True)
        unfinished.mkdir()
        apart(case.make[0], unfinished, *case.make[1:])
        unfinished.rename(folder)
    folder.mkdir(exist_ok=True)

    def afresh(run):
        shutil.rmtree(folder / "out", ignore_errors=True)
        return run()

    seconds, peak = median_of(lambda: afresh(lambda: measure(case.arguments(), folder)[:2]))
    in_python = case.function and median_of(lambda: afresh(lambda: through_python(case, folder)))[0]
    peer_s = case.peer and median_of(lambda: [case.peer[1](folder)])[0]
    growth = ""
    if case.amount and case.feature in before:
        amount, earlier_s = before[case.feature]
        growth = f"{seconds / earlier_s:.1f} for {case.amount / amount:.0f}"
    if case.amount:
        before[case.feature] = case.amount, seconds
    timings = f"{seconds:.1f}", f"{in_python:.1f}" if in_python else "", f"{peak:,.0f}", growth
    ours = in_python if case.peer_is_library else seconds
    peer = (f"{case.peer[0]}, {peer_s:.1f} s", ratio(ours, peer_s)) if peer_s else ("", "")
    return case.feature, case.size, *timings, *peer


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--only", action="append", help="features whose names begin so")
    parser.add_argument("--scratch", type=Path, help="keep the generated inputs here, and reuse them")
    options = parser.parse_args()
    compileall.compile_dir(Path(find_spec("scarline").origin).parent, quiet=1)  # as a plain install does
    print("|", " | ".join(COLUMNS), "|\n|" + "---|" * len(COLUMNS))
    with tempfile.TemporaryDirectory() as temporary:
        scratch, before = (options.scratch or Path(temporary)).resolve(), {}
        scratch.mkdir(exist_ok=True)
        for module in (spread, burns, factors, susceptibility, fetch):
            for case in module.cases(options.data.resolve()):
                if case.feature.lower().startswith(tuple(map(str.lower, options.only or [""]))):
                    folder = scratch / (case.folder or f"{case.feature}, {case.size}")
                    print("|", " | ".join(row_of(case, folder, before)), "|", flush=True)


if __name__ == "__main__":
    main()
