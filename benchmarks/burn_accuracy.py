"""Score `scarline burns` on the development fires of docs/burns.md.

python benchmarks/burn_accuracy.py DATA
"""

import sys
import tempfile
from pathlib import Path

import numpy as np

import scarline

LEFT_OUT = ("kenneth_2025", "biobio_1987")


def real_fires(data: Path) -> dict[str, dict]:
    def fire(folder: Path, nir: str, swir: str, perimeter: str, scale: float, offset: float) -> dict:
        names = {"nir": nir, "swir": swir}
        bands = {
            f"{side}_{band}": folder / f"{side}_{names[band]}.tif"
            for side in ("pre", "post")
            for band in names
        }
        return bands | {"reference": folder / perimeter, "scale": scale, "offset": offset}

    folders = sorted(path for path in (data / "burn_california_sentinel2").iterdir() if path.is_dir())
    return {folder.name: fire(folder, "B8", "B12", "reference_scar.tif", 1e-4, 0) for folder in folders} | {
        "chrome2_2018": fire(data / "burn_chrome2_landsat8", "B5", "B7", "perimeter.gpkg", 2e-5, -0.1),
        "biobio_1987": fire(data / "burn_biobio_landsat5", "nir", "swir2", "perimeter.geojson", 1e-4, 0),
    }


def accuracy(data: Path) -> None:
    print("| Fire | IoU | Precision | Recall | IoU, dNBR alone | IoU, dNBR > 0.10 | Evidence |")
    rows = []
    for name, options in real_fires(data).items():
        with tempfile.TemporaryDirectory() as folder:
            summary = scarline.map_burns(**options).save(folder)
            alone = scarline.map_burns(dnbr=Path(folder, "dnbr.tif"), reference=options["reference"])
        row = [summary["reference"][score] or 0 for score in ("iou", "precision", "recall")]
        row += [alone.facts["reference"]["iou"], summary["reference"]["fixed_cut_0.10"]["iou"]]
        print(f"| {name} |", *(f"{value:.2f} |" for value in row), summary["evidence"], "|")
        rows += [row] * (name not in LEFT_OUT)
    print(f"| Mean of {len(rows)} |", *(f"{value:.2f} |" for value in np.mean(rows, axis=0)), "|")


if __name__ == "__main__":
    accuracy(Path(sys.argv[1]))
