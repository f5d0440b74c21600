"""A real `dask scheduler` and `dask worker` processes, on loopback."""

import json
import os
import subprocess
import sys
import time
from pathlib import Path

DASK = Path(sys.executable).with_name("dask")
LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]


class DaskCluster:
    def __init__(self, folder):
        self.folder, self.workers = folder, []
        announced = folder / "scheduler.json"
        self.scheduler = self._start("scheduler", "--port", "0", "--scheduler-file", announced)
        deadline = time.monotonic() + 120
        while not (announced.exists() and announced.read_text().rstrip().endswith("}")):
            if self.scheduler.poll() is not None or time.monotonic() > deadline:
                self.stop()
                raise RuntimeError((folder / "dask.log").read_text())
            time.sleep(0.05)
        self.address = json.loads(announced.read_text())["address"]

    def _start(self, *arguments):
        environment = os.environ | {"PYTHONPATH": str(Path(__file__).parent), "OMP_NUM_THREADS": "1"}
        with (self.folder / "dask.log").open("a") as log:
            return subprocess.Popen(
                [DASK, *arguments, *LOOPBACK], cwd=self.folder, env=environment, stdout=log, stderr=log
            )

    def staff(self, count=2):
        """Replace any workers that were killed."""
        from distributed import Client

        self.workers = [worker for worker in self.workers if worker.poll() is None]
        while len(self.workers) < count:
            options = ["--nthreads", "1", "--no-nanny", "--memory-limit", "0", "--local-directory", "."]
            self.workers.append(self._start("worker", self.address, *options))
        with Client(self.address, set_as_default=False) as client:
            client.wait_for_workers(count, timeout=120)

    def kill_worker(self):
        worker = self.workers.pop(0)
        worker.kill()
        worker.wait()

    def stop(self):
        for process in [*self.workers, self.scheduler]:
            process.kill()
            process.wait()
