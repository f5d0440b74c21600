import subprocess
import sys

import pytest

SCRIPT = """
import resource, signal, sys
from pathlib import Path
import numpy as np
from affine import Affine
from rasterio.crs import CRS
from scarline.report import rasters

rasters.LARGE_CELLS = int(sys.argv[2])
signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
resource.setrlimit(resource.RLIMIT_FSIZE, (200_000, 200_000))
noise = np.random.default_rng(0).random((600, 600), np.float32)
try:
    grid = {"transform": Affine(30, 0, 0, 0, -30, 0), "crs": CRS.from_epsg(32631)}
    rasters.write_raster(Path(sys.argv[1]), noise, units="1", description="noise", **grid)
except OSError:
    print("refused")
"""


@pytest.mark.parametrize("large_cells", [0, 10**9])
def test_a_full_disk_is_never_passed_in_silence(tmp_path, large_cells):
    command = [sys.executable, "-B", "-c", SCRIPT, tmp_path / "a.tif", str(large_cells)]
    assert subprocess.run(command, capture_output=True, text=True).stdout == "refused\n"
