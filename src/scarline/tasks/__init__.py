"""Map a function over independent tasks, here or on a Dask cluster, and resume an interrupted run.

with open_runner(scheduler, progress, keep_in=out) as runner:
    for result in runner.map(map_tile, tiles, model, step="Mapping"):  # map_tile(model, tile)
        ...
"""

from scarline.tasks.runner import Runner, open_runner

__all__ = ["Runner", "open_runner"]
