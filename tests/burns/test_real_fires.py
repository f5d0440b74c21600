"""The development fires, and real Landsat and MCD64A1 files."""

import shutil

import numpy as np
import pytest
import rasterio
from layers.simulated import read_tif
from scipy.ndimage import binary_dilation
from sklearn.metrics import jaccard_score

from scarline import InputError, map_burns

SIX = ["five_2024", "hurst_2025", "clear_2024", "puma_2021", "fire_1-12_2020", "fire_66_2023"]


def bands(folder, nir="B8", swir="B12"):
    names = {"nir": nir, "swir": swir}
    return {f"{side}_{key}": folder / f"{side}_{names[key]}.tif" for side in ("pre", "post") for key in names}


@pytest.fixture
def california(shared_data):
    return shared_data / "burns" / "burn_california_sentinel2"


def test_mean_iou_on_the_development_fires(shared_data, california):
    chrome = shared_data / "burns" / "burn_chrome2_landsat8"
    result = map_burns(
        **bands(chrome, "B5", "B7"), scale=2e-5, offset=-0.1, reference=chrome / "perimeter.gpkg"
    )
    assert result.facts["reference"]["hectares"] == pytest.approx(914, abs=2)
    scores = [result.facts["reference"]["iou"]]
    for name in SIX:
        burned = map_burns(**bands(california / name), scale=1e-4)["burned"].values == 1
        scores.append(
            jaccard_score(read_tif(california / name / "reference_scar.tif").ravel(), burned.ravel())
        )
    assert np.mean(scores) > 0.8
    assert min(scores) > 0.5


def test_kenneth_is_called_weak(california):
    assert map_burns(**bands(california / "kenneth_2025"), scale=1e-4).facts["evidence"] == "weak"


def masked(files, hidden, folder):
    for path in files.values():
        with rasterio.open(path) as source, rasterio.open(folder / path.name, "w", **source.profile) as copy:
            copy.write(np.where(hidden, np.nan, source.read(1)), 1)
    return bands(folder)


@pytest.mark.parametrize("name", SIX)
def test_the_land_around_a_fire_has_no_scar(california, tmp_path, name):
    fire = binary_dilation(read_tif(california / name / "reference_scar.tif") == 1, iterations=10)
    assert map_burns(**masked(bands(california / name), fire, tmp_path), scale=1e-4).burned_ha < 2


@pytest.mark.parametrize("name", SIX[:4])
def test_a_clear_fire_is_found_with_little_land_around_it(california, tmp_path, name):
    reference = california / name / "reference_scar.tif"
    outside = ~binary_dilation(read_tif(reference) == 1, iterations=2)
    result = map_burns(**masked(bands(california / name), outside, tmp_path), scale=1e-4, reference=reference)
    assert result.facts["reference"]["iou"] > 0.8


def test_real_landsat_scenes(shared_data, tmp_path):
    colombia, clouded = sorted((shared_data / "burns" / "landsat_c2_scenes").glob("LC08*"))
    for scene, day in ((colombia, "20191201"), (clouded, "20130419")):
        (tmp_path / day).mkdir()
        for file in scene.iterdir():
            shutil.copy(file, tmp_path / day / file.name.replace(day, "20200101"))
    result = map_burns(colombia, tmp_path / "20191201")
    assert float(result["nbr_pre"].median()) == pytest.approx(0.614, abs=0.003)
    assert 21_000 < result["nbr_pre"].count() <= 21_334
    assert result.burned_ha == 0
    with pytest.raises(InputError, match="no clear ground"):
        map_burns(clouded, tmp_path / "20130419")
    with pytest.raises(InputError, match="do not overlap"):
        map_burns(clouded, colombia)


def test_real_burn_dates(shared_data):
    folder = shared_data / "burns" / "portugal_mcd64a1"
    result = map_burns(burn_dates=folder, start="2019", end="2020")
    months = np.array([read_tif(path) for year in (2019, 2020) for path in folder.glob(f"*_{year}_*.tif")])
    assert ((result["burned"] == 1) == (months > 0).any(axis=0)).all()
    assert ((result["burned"] == 0) == (months == 0).all(axis=0)).all()
    assert result.facts["burned_ha_by_year"] == pytest.approx({"2019": 28_605, "2020": 79_154}, rel=0.01)
