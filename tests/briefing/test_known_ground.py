import json

import geopandas as gpd
import numpy as np
import pandas as pd
import pytest
import rasterio
import shapely
from affine import Affine
from numpy.testing import assert_array_equal
from simulated import disc

import scarline

ROWS = [disc(1500, "2024-08-29T13:30Z"), disc(1900, "2024-08-30T01:50Z")]
EAST = shapely.box(0, 39.5, 0.5, 40.5)


@pytest.fixture(scope="module")
def plain():
    return scarline.forecast(ROWS).fires[0]


def halves(path, west, east, shore=0.0, degrees=0.001):
    """A raster around the fire with one code west of the longitude `shore`, and another east of it."""
    longitudes = np.arange(-0.4, 0.4, degrees) + degrees / 2
    codes = np.tile(np.where(longitudes < shore, west, east).astype("int32"), (len(longitudes), 1))
    transform = Affine(degrees, 0, -0.4, 0, -degrees, 40.4)
    with rasterio.open(path, "w", "GTiff", *codes.shape, 1, "EPSG:4326", transform, "int32") as raster:
        raster.write(codes, 1)
    return path


def vector(path, shape=EAST, **fields):
    path.parent.mkdir(exist_ok=True)
    frame = gpd.GeoDataFrame({name: [value] for name, value in fields.items()}, geometry=[shape], crs=4326)
    frame.to_crs(32631).to_file(path)
    return path


@pytest.mark.parametrize(
    "make",
    [
        lambda folder: vector(folder / "perimeter.shp"),
        lambda folder: vector(folder / "line.gpkg", shapely.LineString(EAST.exterior)),
        lambda folder: vector(folder / "burns/scars.gpkg", date="2023-07-01").parent,
        lambda folder: halves(folder / "burned.tif", 0, 1),
        lambda folder: halves(folder / "MCD64A1.A2024214.Burn_Date.tif", 244, 230).parent,
        lambda folder: vector(folder / "frap.gpkg", YEAR_="2021", CONT_DATE=pd.Timestamp("1899-12-30")),
        lambda folder: vector(folder / "typo.gpkg", date="2023-13-45"),
    ],
)
def test_a_known_scar_is_not_new_ground(tmp_path, plain, make):
    outlook = scarline.forecast(ROWS, burned=make(tmp_path))
    (fire,) = outlook.fires
    assert not fire.new_ground.sel(x=slice(400, None)).any()
    assert_array_equal(*(each.new_ground.sel(x=slice(None, -400)) for each in (fire, plain)))
    assert fire.new_ground_ha == pytest.approx(plain.new_ground_ha / 2, rel=0.2)
    assert (fire.expected_ha, fire.heading, outlook.layers) == (plain.expected_ha, plain.heading, ["burned"])


def burns_folder(folder, post):
    vector(folder / "scars.gpkg")
    (folder / "summary.json").write_text(json.dumps({"inputs": {"post": [{"date": post}]}}))
    return folder


@pytest.mark.parametrize(
    ("make", "words"),
    [
        (
            lambda folder: vector(folder / "a.gpkg", CONT_DATE=pd.Timestamp("2024-09-09")),
            "after the issue time",
        ),
        (lambda folder: vector(folder / "a.shp", poly_DateC="2024/09/09"), "after the issue time"),
        (lambda folder: vector(folder / "a.gpkg", CreateDate=1725840000000), "after the issue time"),
        (lambda folder: burns_folder(folder, "2024-09-20"), "after the issue time"),
        (lambda folder: halves(folder / "burn_date.tif", 0, 20240921), "after the issue time"),
        (lambda folder: halves(folder / "MCD64A1.A2024245.tif", 0, 265), "after the issue time"),
        (lambda folder: vector(folder / "a.gpkg", YEAR_=1924), "over 10 years ago"),
        (lambda folder: halves(folder / "years.tif", 0, 1994), "over 10 years ago"),
    ],
)
def test_a_scar_from_after_the_issue_time_or_from_long_ago_is_left_out(tmp_path, plain, make, words):
    outlook = scarline.forecast(ROWS, burned=make(tmp_path))
    assert outlook.fires[0].new_ground_ha == plain.new_ground_ha
    assert any(words in notice.message for notice in outlook.notices)


def test_what_is_no_scar_is_refused(tmp_path):
    with pytest.raises(scarline.InputError, match="no polygons"):
        scarline.forecast(ROWS, burned=vector(tmp_path / "points.gpkg", shapely.Point(0, 40)))


@pytest.mark.parametrize(
    ("name", "land", "other", "options", "is_left_out"),
    [
        ("ESA_WorldCover.tif", 10, 80, {}, True),
        ("ESA_WorldCover.tif", 10, 60, {}, True),
        ("ESA_WorldCover.tif", 10, 50, {}, False),  # a town
        ("ESA_WorldCover.tif", 10, 90, {}, False),
        ("ESACCI-LC.tif", 10, 80, {}, False),  # larch, in this legend
        ("cover.tif", 10, 210, {}, True),
        ("GlobeLand30.tif", 10, 80, {}, False),  # a town, in this one
        ("fuel.tif", 122, 98, {}, True),
        ("fuel.tif", 122, 91, {}, False),
        ("mine.tif", 1, 2, {"unburnable": [2]}, True),
    ],
)
def test_ground_that_cannot_burn_leaves_the_map_and_the_hectares(
    tmp_path, plain, name, land, other, options, is_left_out
):
    cover = halves(tmp_path / name, land, other, shore=0.02)
    (fire,) = scarline.forecast(ROWS, land_cover=cover, **options).fires
    assert_array_equal(*(each.probability.sel(x=slice(None, 1600)) for each in (fire, plain)))
    beyond, before = (float(each.probability.sel(x=slice(2000, None)).sum()) for each in (fire, plain))
    assert before > 1
    assert beyond == (0 if is_left_out else before)
    assert fire.expected_ha == pytest.approx(float(fire.probability.sum()) * 14.0625, rel=1e-4)


@pytest.mark.parametrize("codes", [(10, 60), (80, 80)])
def test_ground_that_is_evidently_burning_stays_in(tmp_path, plain, codes):
    cover = halves(tmp_path / "worldcover.tif", *codes)
    assert scarline.forecast(ROWS, land_cover=cover).fires[0].expected_ha == plain.expected_ha


def test_a_town_on_the_shore_keeps_its_figure(tmp_path):
    town = pd.DataFrame({"name": ["Port"], "lat": [40.0], "lon": [0.025]})
    cover = halves(tmp_path / "worldcover.tif", 10, 80, shore=0.02)
    assert scarline.forecast(ROWS, land_cover=cover, assets=town).assets["probability"][0] > 0.05


@pytest.mark.parametrize(("codes", "degrees"), [((1, 2), 0.001), ((10, 80), 0.001)])
def test_codes_that_could_mean_either_are_not_guessed(tmp_path, codes, degrees):
    with pytest.raises(scarline.InputError, match="--unburnable"):
        scarline.forecast(ROWS, land_cover=halves(tmp_path / "cover.tif", *codes, degrees=degrees))


def test_a_real_coast_stops_a_fire(shared_data):
    cover = shared_data / "layer_formats/land_cover/ESA_WorldCover_10m_2021_v200_N00E006_Map_clip.tif"
    rows = disc(1100, "2024-08-30T01:20Z", latitude=0.392, longitude=6.66)
    with_sea, without = (scarline.forecast(rows, land_cover=each).fires[0] for each in (None, cover))
    assert without.new_ground_ha < 0.95 * with_sea.new_ground_ha
    assert_array_equal(
        *(each.probability.sel(x=slice(-1500, 1500), y=slice(0, -3000)) for each in (with_sea, without))
    )
    with pytest.raises(scarline.InputError, match="no values at any of the fires"):
        scarline.forecast(ROWS, land_cover=cover)
