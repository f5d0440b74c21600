"""Every form of input gives the same evidence."""

import geopandas
import numpy as np
import pandas as pd
import pyproj
import pytest
import rasterio
import shapely
from affine import Affine
from numpy.testing import assert_array_equal
from odc.geo.geobox import GeoBox
from susceptibility.landscapes import (
    CELL,
    CRS,
    NORTH,
    SIDE,
    TRANSFORM,
    WEST,
    centres,
    factors,
    region,
    texture,
    write,
    years_of_fire,
)

from scarline import InputError, map_susceptibility
from scarline.burns.demo import demo_burns
from scarline.layers import on_grid
from scarline.susceptibility import tiles
from scarline.susceptibility.encoding import Factor
from scarline.susceptibility.evidence import Design, from_rasters
from scarline.susceptibility.inputs.factors import match_factors, open_factors
from scarline.susceptibility.inputs.fires import FireReader
from scarline.susceptibility.inputs.names import Choices
from scarline.susceptibility.inputs.records import merged
from scarline.susceptibility.inputs.tables import Reading, labelled_points, open_table
from scarline.susceptibility.table_evidence import from_table
from scarline.tasks import open_runner

GRID = GeoBox((SIDE, SIDE), TRANSFORM, CRS)
YEARS = years_of_fire()
X, Y = centres(*np.nonzero(YEARS))
TO_DEGREES = pyproj.Transformer.from_crs(CRS, 4326, always_xy=True).transform


def opened(given, grid=GRID, notify=lambda _: None):
    return FireReader(grid, grid.crs, Reading(), notify).open(given)


def drawn(given, grid=GRID, notify=lambda _: None):
    return opened(given, grid, notify).read(grid, notify)


def evidence(fires, folder, area=None, notify=lambda _: None, **design):
    rasters = open_factors(folder, Choices())
    where = tiles.choose_region(rasters, area, None)
    with open_runner() as runner:
        return from_rasters(opened(fires, where.grid), rasters, where, Design(**design), runner, notify)


def polygons(folder):
    boxes = shapely.box(X - 90, Y - 90, X + 90, Y + 90)
    geopandas.GeoDataFrame({"YEAR_": YEARS[YEARS > 0]}, geometry=boxes, crs=CRS).to_crs(4326).to_file(
        folder / "f.shp"
    )
    return folder / "f.shp"


def points(folder):
    rows = "".join(
        f"{x:.1f};{y:.1f};25/07/{year}\n" for x, y, year in zip(X, Y, YEARS[YEARS > 0], strict=True)
    )
    (folder / "f.csv").write_text("Fires of the county\n\nX;Y;Date\n" + rows.replace(".", ","))
    return folder / "f.csv"


def frame(_):
    return pd.DataFrame(dict(zip(("lon", "lat"), TO_DEGREES(X, Y), strict=True)) | {"year": YEARS[YEARS > 0]})


def yearly_rasters(folder):
    for year in range(2001, 2021):
        write(folder / f"burnt_{year}.tif", np.equal(YEARS, year).astype(np.uint8))
    return folder


def finer_raster(folder):
    return write(folder / "f.tif", YEARS.repeat(4, 0).repeat(4, 1), TRANSFORM @ Affine.scale(0.25))


@pytest.mark.parametrize("form", [polygons, points, frame, yearly_rasters, finer_raster])
def test_each_form_of_fires_marks_the_same_cells_and_years(form, tmp_path):
    burned = drawn(form(tmp_path))
    assert_array_equal(burned.last, YEARS)
    assert burned.known.all()


def test_a_cell_that_burned_twice_keeps_both_years_and_a_tiny_fire_counts():
    shapes = [shapely.box(WEST, NORTH - 600, WEST + 600, NORTH)] * 2 + [
        shapely.Point(WEST + 1010, NORTH - 10).buffer(5)
    ]
    burned = drawn(geopandas.GeoDataFrame({"year": [2015, 1999, 2003]}, geometry=shapes, crs=CRS))
    assert (burned.first[0, 0], burned.last[0, 0], burned.last[0, 5], (burned.last > 0).sum()) == (
        1999,
        2015,
        2003,
        10,
    )


def test_labelled_points_say_nothing_of_the_ground_between_them():
    x, y = centres([0, 1, 2], [0, 1, 2])
    burned = drawn(pd.DataFrame({"x": x, "y": y, "Fire": ["yes", "No", None]}))
    assert (burned.known.sum(), (burned.last > 0).sum()) == (2, 1)


def test_a_factory_in_a_firms_file_is_no_fire(tmp_path):
    days = pd.date_range("2022-01-01", periods=120)
    longitude, latitude = TO_DEGREES(*centres([10] * 120 + [70], [10] * 120 + [70]))
    rows = {
        "latitude": latitude,
        "longitude": longitude,
        "acq_date": [*days, days[50]],
        "acq_time": 130,
        "satellite": "N",
    }
    pd.DataFrame(rows).to_csv(tmp_path / "firms.csv", index=False)
    notices, fine = [], GRID.zoom_to(resolution=50)
    burned = drawn(tmp_path / "firms.csv", fine, notices.append)
    assert not burned.last[:200].any()
    assert (burned.last == 2022).sum() * 50**2 == pytest.approx(np.pi * 187.5**2, rel=0.15)
    assert "120 detections of fixed sources" in notices[0]


def test_a_burn_map_is_read_from_its_folder_with_its_cloud_unknown(tmp_path):
    burns = demo_burns()
    burns.save(tmp_path)
    for given in (tmp_path, burns):
        burned = drawn(given, burns.grid)
        assert_array_equal(np.where(burned.known, burned.last > 0, np.nan), burns["burned"])
        assert opened(given, burns.grid).simulated


def test_merged_sources_burn_where_either_does(tmp_path):
    halves = [write(tmp_path / f"{odd}.tif", YEARS * (odd == YEARS % 2)) for odd in (0, 1)]
    assert_array_equal(merged(list(map(opened, halves))).read(GRID, print).last, YEARS)


def test_unknown_ground_is_never_sampled(tmp_path):
    _, folder = region(tmp_path)
    values = YEARS.copy()
    values[:, 45:] = 9
    sample = evidence(write(tmp_path / "half.tif", values, nodata=9), folder).sample
    assert sample.xy[:, 0].max() < WEST + 45 * CELL
    assert sample.burned.sum() == (sample.paired & ~sample.burned).sum() == (YEARS[:, :45] > 0).sum()


def test_later_fires_change_nothing_that_is_trained_on_before_them(tmp_path):
    fires, folder = region(tmp_path)
    moved = np.where(YEARS < 2018, YEARS, 0)
    moved[(moved == 0) & (texture(9, 0) > 2.2)] = 2020
    ours, theirs = (evidence(each, folder).later for each in (fires, write(tmp_path / "moved.tif", moved)))
    assert ours.year == theirs.year == 2018
    assert_array_equal(ours.training.columns, theirs.training.columns)
    assert not set(map(tuple, ours.training.xy[~ours.training.burned])) & set(map(tuple, ours.test.xy))


def test_samples_do_not_depend_on_the_tiling(tmp_path, monkeypatch):
    monkeypatch.setattr("scarline.susceptibility.survey.DRAWN", 250)
    whole = evidence(*region(tmp_path))
    monkeypatch.setattr(tiles, "TILE_SIDE", 37)
    tiled = evidence(*region(tmp_path))
    assert whole.facts == tiled.facts
    assert_array_equal(whole.sample.columns, tiled.sample.columns)


def test_rasters_made_from_the_fires_are_left_out(tmp_path):
    severity = np.where(YEARS > 0, texture(7), np.nan)
    found = evidence(
        *region(tmp_path, severity=severity, times=(YEARS > 0).astype(np.uint8), flat=np.ones_like(YEARS))
    )
    assert set(found.left_out) == {"severity", "times", "flat"}
    assert found.facts["unburned_cells"] == (YEARS == 0).sum()


def test_factors_on_other_grids_are_read_and_folders_below_are_not(tmp_path):
    fires, folder = region(tmp_path)
    write(folder / "rainfall.tif", texture(8)[:30, :30], TRANSFORM @ Affine.scale(3))
    write(folder / "daily" / "wind.tif", texture(9))
    kinds = {factor.name: factor.kind for factor in evidence(fires, folder).sample.encoding.factors}
    assert kinds == dict.fromkeys(["dryness", "noise", "rainfall"], "continuous") | {
        "aspect": "bearings",
        "land_cover": "classes",
    }


def test_an_area_of_polygons_bounds_the_sample(tmp_path):
    disc = shapely.Point(*centres(45, 45)).buffer(6000)
    geopandas.GeoSeries([disc], crs=CRS).to_file(tmp_path / "area.gpkg")
    found = evidence(*region(tmp_path), area=tmp_path / "area.gpkg")
    assert shapely.contains_xy(disc.buffer(1), *found.sample.xy.T).all()
    assert found.facts["burned_cells"] + found.facts["unburned_cells"] == pytest.approx(
        disc.area / CELL**2, rel=0.01
    )


def test_a_country_gets_a_grid_that_would_not_fit_in_memory():
    country = GeoBox((25_001, 30_003), Affine(30, 0, 100_000, 0, -30, 4_900_000), CRS)
    assert tiles._grid(country, None, None) == country
    with pytest.raises(InputError, match="the limit is"):
        tiles._grid(country, None, 1)


def test_a_table_takes_words_as_classes_and_blanks_as_gaps(tmp_path):
    random = np.random.default_rng(0)
    rows = pd.DataFrame(
        {"ID": range(90), "Burnt": ["TRUE", "false", "False"] * 30, "slope": random.random(90)}
    )
    rows["cover"], rows.loc[:4, "slope"] = random.choice(["Pine", "pine.", "oak"], 90), np.nan
    rows.to_csv(tmp_path / "t.csv", sep=";", decimal=",", index=False)
    notices = []
    table = labelled_points(open_table(tmp_path / "t.csv", Reading()), Reading(), Choices())
    found = from_table(table, Reading(), Design(), notices.append)
    assert (found.sample.encoding.names, list(found.left_out)) == (["slope", "cover"], ["ID"])
    assert list(found.class_names["cover"].values()) == ["oak", "pine"]
    assert (found.facts["presences"], found.facts["absences"]) == (30, 30)
    assert "blank in 5 rows" in notices[0]


FAR = Affine.translation(200_000, 0) @ TRANSFORM


@pytest.mark.parametrize(
    ("spoil", "options", "message"),
    [
        (lambda at: write(at / "fires.tif", YEARS * (YEARS == 2001) * (texture(1) > 2)), {}, "Too few fires"),
        (lambda at: write(at / "fires.tif", YEARS, nodata=0), {}, "0 unburned cells"),
        (lambda at: write(at / "fires.tif", YEARS, FAR), {}, "fires.tif does not overlap"),
        (lambda at: write(at / "factors/wind.tif", texture(1), FAR), {}, "wind.tif does not overlap"),
        (lambda at: write(at / "factors/land_cover.tif", texture(1)), {}, "before any averaging"),
        (
            lambda at: write(at / "factors/aspect.tif", factors()["land_cover"] // 10),
            {},
            "--categorical aspect",
        ),
        (lambda at: write(at / "factors/Noise.tiff", texture(1)), {}, "both a factor named"),
        (lambda at: (at / "factors/noise.tif").write_text("oops"), {}, "noise.tif is not a raster"),
        (lambda at: write(at / "factors/v.tif", np.where(texture(1) > 1, 9999, texture(2))), {}, "v is 9999"),
        (id, {"categorical": "soil"}, "'soil', which is not a factor"),
        (id, {"model": "xgboost"}, "neither a saved model nor one of"),
        (id, {"test_from": 2030}, "run from 2001 to 2020"),
        (id, {"area": "10,10,11,11"}, "tif does not overlap the area"),
        (id, {"block_size": 25}, "Give it in metres"),
        (id, {"tune": -1}, "positive"),
    ],
)
def test_bad_input_is_explained(spoil, options, message, tmp_path):
    given = region(tmp_path)
    spoil(tmp_path)
    with pytest.raises(InputError, match=message):
        map_susceptibility(*given, **options)


def test_a_network_without_pytorch_names_the_install_command(tmp_path, monkeypatch):
    monkeypatch.setattr("scarline.susceptibility.models.names.find_spec", lambda _: None)
    with pytest.raises(InputError, match=r"pip install .*\[train\]"):
        map_susceptibility(*region(tmp_path), model="lstm")


@pytest.mark.parametrize(("fill", "kind"), [(255, np.uint8), (127, np.int8), (9999, np.int16)])
def test_an_undeclared_fill_is_no_fire(fill, kind, tmp_path):
    values = (YEARS > 0).astype(kind)
    values[:20] = fill
    burned = drawn(write(tmp_path / "f.tif", values))
    assert_array_equal(burned.last > 0, values == 1)
    assert_array_equal(burned.known, values != fill)


def test_a_mask_of_255_is_fire(tmp_path):
    assert_array_equal(drawn(write(tmp_path / "f.tif", (YEARS > 0) * np.uint8(255))).last > 0, YEARS > 0)


def test_an_undeclared_fill_is_no_class(tmp_path):
    cover = factors()["land_cover"]
    cover[:20] = 255
    assert evidence(*region(tmp_path, land_cover=cover)).sample.xy[:, 1].max() < NORTH - 20 * CELL


def test_detections_are_read_from_gzipped_json_and_refused_elsewhere(tmp_path):
    rows = frame(None).rename(columns={"lon": "longitude", "lat": "latitude"}).drop(columns="year")
    rows = rows.assign(acq_date="2022-07-25", acq_time="0130", satellite="N")
    rows.to_json(tmp_path / "firms.json.gz", orient="records")
    assert (drawn(tmp_path / "firms.json.gz").last[YEARS > 0] == 2022).all()
    with pytest.raises(InputError, match="detections does not overlap"):
        drawn(rows.assign(latitude=rows["latitude"] + 5))


def test_a_factor_that_cuts_the_map_short_is_named(tmp_path):
    notices = []
    tiles.check_cover(open_factors(region(tmp_path)[1], Choices()), notices.append)
    assert not notices
    tiles.check_cover(open_factors(region(tmp_path, noise=texture(2)[:30])[1], Choices()), notices.append)
    assert notices[0].startswith("noise spans 33%")


@pytest.mark.parametrize(
    ("stored", "theirs", "ours", "expected"),
    [(1000, "ft", "m", 304.8), (300, "K", "°C", 26.85), (7, "Metres", "m", 7), (7, "%", "degrees", None)],
)
def test_a_saved_model_gets_its_own_units_or_refuses(stored, theirs, ours, expected, tmp_path):
    path = write(tmp_path / "v.tif", np.full((SIDE, SIDE), stored, np.float32))
    with rasterio.open(path, "r+") as raster:
        raster.units = [theirs]
    arguments = [Factor("v", units=ours)], open_factors(path, Choices()), print
    if expected is None:
        with pytest.raises(InputError, match="learned v in degrees"):
            match_factors(*arguments)
    else:
        assert match_factors(*arguments)[0].read(GRID) == pytest.approx(expected, rel=1e-5)


def test_a_layer_in_memory_needs_a_name():
    layer = on_grid(texture(1), GRID, units="m")
    assert [each.factor.name for each in open_factors([layer.rename("height")], Choices())] == ["height"]
    with pytest.raises(InputError, match="nameless DataArray"):
        open_factors(layer.rename(None), Choices())
