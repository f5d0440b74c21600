import numpy as np
import pyproj
import pytest
import rasterio
from affine import Affine
from hypothesis import given
from hypothesis import strategies as st
from layers.simulated import (
    angle_between,
    centres,
    degree_grid,
    dem_of,
    hill,
    read_tif,
    rough_ground,
    utm_grid,
    write_tif,
)
from numpy.testing import assert_allclose, assert_array_equal
from odc.geo.geobox import GeoBox
from rasterio.warp import Resampling, reproject

from scarline.layers import raster_grid, read_dem, read_raster, slope_and_aspect
from scarline.layers.wetness import catchment_area, fill_sinks, wetness_index
from scarline.layers.wind_effect import wind_effect

seeds = st.integers(0, 10_000)


def load(path):
    return read_dem(path, raster_grid(path))


def correlation(one, other):
    both = np.isfinite(one + other)
    assert both.sum() >= 0.98 * np.isfinite(other).sum()
    return np.corrcoef(one[both], other[both])[0, 1]


@pytest.fixture(scope="module")
def reference(shared_data):
    return shared_data / "terrain" / "terrain_ref_bigtujunga"


def test_slope_and_aspect_match_gdal(reference):
    slope, aspect = slope_and_aspect(load(reference / "dem.tif"))
    inner = np.s_[1:-1, 1:-1]
    assert_allclose(slope[inner], read_tif(reference / "slope_gdaldem_horn.tif")[inner], atol=0.001)
    gdal = read_tif(reference / "aspect_gdaldem_horn.tif")[inner]
    assert_array_equal(np.isnan(aspect[inner]), np.isnan(gdal))
    assert np.nanmax(angle_between(aspect[inner], gdal)) < 0.001


def test_filling_and_wetness_match_saga(reference):
    dem = load(reference / "dem.tif")
    assert_allclose(fill_sinks(dem.values, 30), read_tif(reference / "dem_filled_saga.tif"), atol=0.01)
    assert correlation(wetness_index(dem).values, read_tif(reference / "twi_saga.tif")) > 0.995


@pytest.mark.parametrize("toward", [45, 135, 270])
def test_wind_effect_matches_saga(reference, toward):
    saga = read_tif(reference / f"wind_effect_saga_dir{toward:03}.tif")
    assert correlation(wind_effect(load(reference / "dem.tif"), (toward + 180) % 360).values, saga) > 0.999


def test_a_coarse_dem_with_a_coast_matches_saga(shared_data):
    folder = shared_data / "susceptibility" / "catalonia_1km"
    dem = load(folder / "factors" / "altitude.tif")
    assert correlation(wetness_index(dem).values, read_tif(folder / "derived" / "twi.tif")) > 0.995
    assert correlation(wind_effect(dem, 315).values, read_tif(folder / "derived" / "wind_effect.tif")) > 0.995


def test_a_lat_lon_copy_gives_the_same_terrain(reference, tmp_path):
    grid = raster_grid(reference / "dem.tif")
    degrees = grid.to_crs("EPSG:4326", resolution=1 / 3600)
    heights = np.full(degrees.shape.yx, -9999, np.float32)
    with rasterio.open(reference / "dem.tif") as source:
        target = {"dst_transform": degrees.affine, "dst_crs": "EPSG:4326", "dst_nodata": -9999}
        reproject(rasterio.band(source, 1), heights, resampling=Resampling.cubic, **target)
    copy = read_dem(write_tif(tmp_path / "copy.tif", heights, degrees, -9999), grid)
    slope, aspect = slope_and_aspect(copy)
    assert np.nanmedian(np.abs(slope - read_tif(reference / "slope_gdaldem_horn.tif"))) < 0.4
    assert np.nanmedian(angle_between(aspect, read_tif(reference / "aspect_gdaldem_horn.tif"))) < 1
    assert (
        correlation(wind_effect(copy, 315).values, read_tif(reference / "wind_effect_saga_dir135.tif")) > 0.99
    )
    assert correlation(wetness_index(copy).values, read_tif(reference / "twi_saga.tif")) > 0.9


def test_wind_effect_on_a_hill_has_sagas_values():
    from_west, from_north_west = (wind_effect(dem_of(hill()), bearing).values for bearing in (270, 315))
    assert_allclose(
        from_west[50, [0, 20, 35, 50, 65, 80]], [1, 1.2779, 1.3297, 1.2856, 0.831, 0.7868], atol=3e-4
    )
    assert_allclose(from_north_west[[35, 65], [35, 65]], [1.3274, 0.822], atol=3e-4)


@pytest.mark.parametrize(
    ("bearing", "row", "column"), [(0, 35, 50), (90, 50, 65), (180, 65, 50), (270, 50, 35)]
)
def test_the_side_that_the_wind_comes_from_is_exposed(bearing, row, column):
    index = wind_effect(dem_of(hill()), bearing).values
    assert index[row, column] > 1.3
    assert index[100 - row, 100 - column] < 0.85


def test_wetness_has_sagas_values():
    plane = np.tile(1000 - 3.0 * np.arange(101), (101, 1))
    assert_allclose(catchment_area(plane, 30)[50, :10], 900 * np.arange(1, 11), rtol=1e-5)
    assert_allclose(wetness_index(dem_of(plane), fill=False)[50, [0, 9]], [5.7038, 8.0064], atol=1e-3)
    cells = [50, 65], [65, 65]
    assert_allclose(catchment_area(hill(), 30)[cells], [7331.6, 10390.8], rtol=1e-4)
    assert_allclose(wetness_index(dem_of(hill()), fill=False).values[cells], [6.4057, 6.5613], atol=1e-3)


def test_a_pit_fills_to_just_above_its_outlet():
    heights = np.full((3, 3), 350.0)
    heights[1, 1], heights[0, 0] = 300, 347
    assert fill_sinks(heights, 30, min_slope=0.1)[1, 1] == pytest.approx(347.074, abs=1e-3)


@given(seeds)
def test_every_filled_cell_drains(seed):
    heights = np.random.default_rng(seed).integers(0, 6, (15, 18)).astype(float)
    filled = fill_sinks(heights, 30)
    lowest_around = np.lib.stride_tricks.sliding_window_view(filled, (3, 3)).min(axis=(2, 3))
    assert (filled >= heights).all()
    assert (lowest_around < filled[1:-1, 1:-1]).all()


@given(seeds)
def test_a_walled_basin_sends_all_its_area_through_its_outlet(seed):
    heights = np.pad(np.random.default_rng(seed).uniform(10, 20, (9, 11)), 1, constant_values=1000)
    heights[0, 4] = 0
    assert catchment_area(fill_sinks(heights, 30), 30)[0, 4] == pytest.approx(heights.size * 900)


@given(seeds, st.floats(0, 360))
def test_turning_the_ground_turns_aspect_and_wind_with_it(seed, bearing):
    dem = dem_of(rough_ground(seed))
    turned = dem_of(np.rot90(dem.values, -1))
    assert (
        np.nanmax(angle_between(slope_and_aspect(turned)[1], np.rot90(slope_and_aspect(dem)[1], -1) + 90))
        < 0.01
    )
    difference = wind_effect(turned, bearing + 90).values - np.rot90(wind_effect(dem, bearing).values, -1)
    assert np.quantile(np.abs(difference), 0.8) < 0.002  # a sample on the very edge may round either way


@pytest.mark.parametrize("latitude", [0, -35, 60])
@pytest.mark.parametrize("uphill", [0, 90])
def test_slope_does_not_depend_on_latitude_even_at_the_edge(tmp_path, latitude, uphill):
    degrees = degree_grid(14.9, latitude + 0.01, 60, 90, 1 / 3600)
    east, north = centres(degrees, f"+proj=aeqd +lon_0=14.9 +lat_0={latitude} +datum=WGS84")
    slope, aspect = slope_and_aspect(
        load(write_tif(tmp_path / "dem.tif", 900 + (east if uphill else north) / 10, degrees))
    )
    known = ~np.isnan(slope.values)
    assert known.mean() > 0.9
    assert_allclose(slope.values[known], 5.71, atol=0.02)
    assert angle_between(aspect.values[known], uphill + 180).max() < 0.3


@pytest.mark.parametrize("crs", ["EPSG:3857", "EPSG:5070", "EPSG:3413", "ESRI:54008", "EPSG:2263"])
def test_slope_aspect_and_wind_are_true_in_any_projection(tmp_path, crs):
    x, y = pyproj.Transformer.from_crs(4326, crs, always_xy=True).transform(-73, 44)
    grid = GeoBox((80, 80), Affine(60, 0, x - 2400, 0, -60, y + 2400), crs)
    _, north = centres(grid, "+proj=aeqd +lon_0=-73 +lat_0=44 +datum=WGS84")
    dem = load(write_tif(tmp_path / "dem.tif", 900 + north / 10, grid, units=["m"]))
    slope, aspect = slope_and_aspect(dem)
    assert float(slope.median()) == pytest.approx(5.71, abs=0.1)
    assert angle_between(float(aspect.median()), 180) < 1.5  # UTM's own north is 1.4 degrees off here
    along_the_contour = [float(wind_effect(dem, bearing).median()) for bearing in (80, 100)]
    assert along_the_contour[0] < 1 < along_the_contour[1]


def test_row_order_changes_nothing(tmp_path):
    heights = rough_ground(1).astype(np.float32)
    grid = utm_grid(*heights.shape)
    north_up = load(write_tif(tmp_path / "north.tif", heights, grid))
    south_up = load(write_tif(tmp_path / "south.tif", heights[::-1], grid.flipy()))
    assert south_up.rio.transform() == grid.affine
    assert_array_equal(south_up, north_up)
    assert_array_equal(south_up, heights)


def test_level_ground_has_no_aspect_and_no_wind_effect():
    dem = dem_of(np.full((20, 20), 1234.5))
    slope, aspect = slope_and_aspect(dem)
    assert (slope == 0).all()
    assert aspect.isnull().all()
    assert_allclose(wind_effect(dem, 33), 1, atol=1e-4)
    assert np.isfinite(wetness_index(dem)).all()


def test_aspect_is_resampled_as_a_bearing(tmp_path):
    path = write_tif(tmp_path / "aspect.tif", np.tile(np.float32([350, 10]), (8, 4)))
    assert angle_between(read_raster(path, utm_grid(4, 4, 60), "bearings"), 0).max() < 0.01
