import json

import geopandas as gpd
import numpy as np
import pandas as pd
import pytest
import rasterio
import shapely
import xarray as xr
from affine import Affine
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial import KDTree
from simulated import GEOD, small_fire

from scarline import InputError
from scarline.detections.burn_maps import burn_map, spread_rates
from scarline.spread.daily.folds import split
from scarline.spread.daily.patches import blend, corners_touching, window
from scarline.spread.daily.preparing import prepare
from scarline.spread.daily.store import Store


def prepared(folder, fires, **options):
    folder.mkdir(exist_ok=True)
    pd.concat(fires).to_csv(folder / "fires.csv", index=False)
    prepare([folder / "fires.csv"], folder / "out", **options)
    return Store(folder / "out")


def test_the_burn_map_is_the_densest_twentieth_of_the_surroundings():
    points = np.floor(np.random.default_rng(0).normal(150, 15, (3000, 2))) + 0.5
    centres = np.moveaxis(np.indices((300, 300))[::-1] + 0.5, 0, -1)
    density = KDTree(points).query_ball_point(centres, 1000 / 200, return_length=True)
    around = KDTree(points).query(centres)[0] * 200 <= 15_000
    assert_array_equal(burn_map(points, (300, 300), 200, 1000), density >= np.percentile(density[around], 95))


def test_the_rate_is_the_daily_advance_and_uses_no_later_day():
    days = [
        np.column_stack([np.full(20, east), np.arange(20) * 300.0]) for east in (0, 800, 1600, 2400, 7000)
    ]
    assert spread_rates(days)[3] == 800
    assert spread_rates(days)[:4] == spread_rates(days[:4])


def test_blending_patches_gives_back_the_map():
    values = np.random.default_rng(0).random((83, 120))
    patches = {corner: values[window(corner)] for corner in corners_touching(values > 0)}
    assert_allclose(blend(values.shape, patches), values, atol=1e-5)


@pytest.mark.parametrize("longitude", [145, 179.99])
def test_days_are_local_and_the_progression_has_true_hectares(tmp_path, longitude):
    store = prepared(tmp_path, [small_fire(longitude=longitude, days=4)])
    (name,) = store.fires
    cube = xr.open_zarr(tmp_path / "out/fires.zarr", group=name, consolidated=False, chunks=None)
    areas = gpd.read_file(tmp_path / "out/progression.gpkg")
    assert list(pd.to_datetime(areas["date"]).dt.day) == [
        16,
        17,
        18,
        19,
        20,
    ]  # the last pass is on the 19th, UTC
    assert cube["fire"].rio.crs.is_projected
    assert_allclose(cube["fire"].sum(["y", "x"])[:-1] * 2.25, areas["hectares"])
    assert_allclose(
        [abs(GEOD.geometry_area_perimeter(a)[0]) / 1e4 for a in areas.geometry], areas["hectares"], 0.01
    )
    assert store.fires[name]["observed"][-2:] == [False, False]  # the file ends before that afternoon


def test_a_perimeter_after_a_missing_day_is_no_target(tmp_path):
    rings = [shapely.Point(500_000, 4e6).buffer(metres) for metres in (1000, 2000, 1900, 4000)]
    dates = ["2024-07-01", "2024-07-02", "2024-07-03", "2024-07-05"]
    gpd.GeoDataFrame({"Date": dates}, geometry=rings, crs=32631).to_file(tmp_path / "oak.gpkg")
    prepare([tmp_path / "oak.gpkg"], tmp_path / "out", perimeters=True)
    store = Store(tmp_path / "out")
    assert store.fires["oak"]["observed"] == [False, True, True, False, False]
    assert_allclose(
        [store.map("oak", "fire", day).sum() * 2.25 for day in range(3)], [314, 942, 0], rtol=0.05
    )


def test_whole_fires_are_held_out_or_else_later_days(tmp_path):
    several = split(
        prepared(tmp_path / "a", [small_fire(longitude=122 + n, days=3) for n in range(5)]), "held-out"
    )
    fires = [{sample.fire for sample in fold} for fold in several.values()]
    assert sum(map(len, fires)) == len(set.union(*fires)) == 5
    days = [
        [sample.day for sample in fold]
        for fold in split(prepared(tmp_path / "b", [small_fire(days=6)]), "held-out").values()
    ]
    assert max(days[0]) < min(days[1]) <= max(days[1]) < min(days[2])


def test_a_fire_in_several_files_is_one_fire(tmp_path):
    files = [tmp_path / satellite / "fire.csv" for satellite in ("N20", "N21")]
    for path in files:
        path.parent.mkdir()
        small_fire(days=3).assign(satellite=path.parent.name).to_csv(path, index=False)
    assert len(prepare(files, tmp_path / "out").summary["fires"]) == 1
    with pytest.raises(InputError, match="same place and time"):
        prepare([path.parent for path in files], tmp_path / "out")


def test_only_the_papers_protocol_reads_the_next_ndvi(tmp_path):
    (tmp_path / "ndvi").mkdir()
    for day, value in [("2024-02-01", 0.8), ("2024-02-25", 0.1)]:
        grid = {"crs": "EPSG:4326", "transform": Affine(0.1, 0, 121, 0, -0.1, -30), "dtype": "float32"}
        with rasterio.open(tmp_path / f"ndvi/ndvi_{day}.tif", "w", "GTiff", 20, 20, 1, **grid) as raster:
            raster.write(np.full((20, 20), value), 1)
    lowest = []
    for protocol in ("held-out", "paper"):
        store = prepared(tmp_path / protocol, [small_fire(days=4)], ndvi=tmp_path / "ndvi", protocol=protocol)
        lowest.append(store.map(next(iter(store.fires)), "ndvi", 2).min())
    assert_allclose(lowest, [0.8, 0.1])
    with pytest.raises(InputError, match="shows the future"):
        split(store, "held-out")


def test_data_from_a_later_release_is_refused(tmp_path):
    prepared(tmp_path, [small_fire(days=3)])
    path = tmp_path / "out/fires.zarr/zarr.json"
    group = json.loads(path.read_text())
    group["attributes"]["format_version"] = 99
    path.write_text(json.dumps(group))
    with pytest.raises(InputError, match="newer scarline"):
        Store(tmp_path / "out")


@pytest.mark.parametrize("damage", ["missing", "empty", "altered"])
def test_a_damaged_day_is_not_read_as_no_fire(tmp_path, damage):
    (name,) = prepared(tmp_path, [small_fire(days=3)], cell_size=400).fires
    chunk = tmp_path / "out/fires.zarr" / name / "fire/c/2/0/0"
    content = bytearray(chunk.read_bytes())
    content[len(content) // 2] ^= 1
    chunk.unlink() if damage == "missing" else chunk.write_bytes(content * (damage == "altered"))
    with pytest.raises(InputError, match="damaged"):
        Store(tmp_path / "out").map(name, "fire", 2)


def test_a_fire_that_runs_on_into_the_next_record_is_prepared_once(tmp_path):
    rows = pd.concat([small_fire(days=8), small_fire(longitude=124, days=3)])
    for name, part in rows.groupby(rows["acq_date"] > "2024-02-15"):
        (tmp_path / str(name)).mkdir()
        part.to_csv(tmp_path / str(name) / "fires.csv", index=False)
    result = prepare([tmp_path / "False", tmp_path / "True"], tmp_path / "out", cell_size=500)
    assert [name[-7:-4] for name in result.table().index] == ["122", "124"]
    assert "Left out 1 " in result.summary["notices"][0]


def test_odd_names_stay_text_and_apart(tmp_path):
    rings = [shapely.Point(500_000, 4e6).buffer(metres) for metres in (1000, 2000)]
    perimeters = gpd.GeoDataFrame({"date": ["2024-07-01", "2024-07-02"]}, geometry=rings, crs=32631)
    files = [tmp_path / name for name in ("<script>$\\é$.gpkg", "=1+1.gpkg", "a.gpkg", "A.fgb", "a_2.gpkg")]
    for path in files:
        perimeters.to_file(path, layer="perimeters")
    result = prepare(files, tmp_path / "my fires", perimeters=True, cell_size=500)
    names = ["<script>$_é$", "=1+1", "a", "A_2", "a_2_2"]
    assert list(gpd.read_file(result.folder / "progression.gpkg")["fire"].unique()) == names
    assert all(Store(result.folder).map(name, "fire", 1).any() for name in names)
    for html in ((result.folder / "index.html").read_text("utf-8"), result._repr_html_()):
        assert "<script>" not in html
        assert "&lt;script&gt;" in html
