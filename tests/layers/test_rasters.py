import subprocess
import sys

import numpy as np
import pytest
import xarray as xr
from affine import Affine
from hypothesis import given
from hypothesis import strategies as st
from layers.simulated import (
    angle_between,
    centres,
    degree_grid,
    dem_of,
    read_tif,
    rough_ground,
    utm_grid,
    write_tif,
)
from numpy.testing import assert_allclose, assert_array_equal
from odc.geo.geobox import GeoBox

from scarline import InputError
from scarline.layers import (
    area_grid,
    cover,
    one_hot,
    raster_grid,
    read_dem,
    read_land_cover,
    read_raster,
    slope_and_aspect,
)
from scarline.layers.resampling import Tile, resample


@given(st.floats(-180, 180), st.floats(-75, 75), st.sampled_from([0, 360]), st.sampled_from([500, 5000]))
def test_a_raster_of_its_own_coordinates_lands_in_place(longitude, latitude, turn, size):
    west = longitude - 1 + (turn if longitude < 0 else 0)
    source = degree_grid(west, latitude + 1, 200, 200, 0.01)
    grid = area_grid(
        ((longitude - 0.1 + 180) % 360 - 180, latitude - 0.1, longitude + 0.1, latitude + 0.1), size
    )
    for stored, true in zip(centres(source), centres(grid, 4326), strict=True):
        values = resample([Tile(source, lambda rows, columns, v=stored: v[rows, columns].astype("f4"))], grid)
        assert angle_between(values, true).max() < (1e-4 if size == 500 else 6e-3)


@pytest.mark.parametrize("west", [-180, 0])
@pytest.mark.parametrize("area", [(-1, 40, 1, 41), (179.5, -17, -179.5, -16), (-120, 35, -119, 36)])
def test_a_global_raster_has_no_seam(tmp_path, west, area):
    source = degree_grid(west, 90, 180, 360, 1)
    grid = area_grid(area, 5000)
    values = read_raster(
        write_tif(tmp_path / "world.tif", np.sin(np.radians(centres(source)[0])), source), grid
    )
    assert grid.width < 45
    assert_allclose(values, np.sin(np.radians(centres(grid, 4326)[0])), atol=1e-4)


def test_a_grid_across_the_antimeridian_is_small(tmp_path):
    for name, west in (("west.tif", 179.95), ("east.tif", -180)):
        write_tif(tmp_path / name, np.full((50, 50), 100.0), degree_grid(west, -16, 50, 50, 0.001))
    grid = raster_grid(tmp_path)
    assert 10_000 < grid.boundingbox.span_x < 11_500
    assert cover(read_dem(tmp_path, grid)) > 0.9


def test_only_the_window_is_read():
    asked = []

    def read(rows, columns):
        asked.append((rows.stop - rows.start, columns.stop - columns.start))
        return np.ones(asked[-1], np.float32)

    assert (
        resample([Tile(degree_grid(-180, 90, 648_000, 1_296_000, 1 / 3600), read)], utm_grid()) == 1
    ).all()
    assert sum(rows * columns for rows, columns in asked) < 3 * 40 * 50


@pytest.mark.parametrize("size", [30, 20, 100])
def test_tiles_give_what_the_whole_gives(tmp_path, size):
    heights, grid = rough_ground(2, (40, 50)).astype(np.float32), utm_grid()
    for number, part in enumerate([np.s_[:17, :], np.s_[17:, :26], np.s_[17:, 24:]]):
        write_tif(tmp_path / "tiles" / f"{number}.tif", heights[part], grid[part])
    whole = write_tif(tmp_path / "whole.tif", heights, grid)
    target = raster_grid(tmp_path / "tiles", cell_size=size)
    assert target == raster_grid(whole, cell_size=size)
    assert_array_equal(read_dem(tmp_path / "tiles", target), read_dem(whole, target))


def test_tiles_of_different_cell_sizes_meet_without_a_step(tmp_path):
    for name, grid in (
        ("a", degree_grid(3, 50.02, 72, 48, 1 / 3600)),
        ("b", degree_grid(3, 50, 48, 32, 1 / 2400)),
    ):
        write_tif(tmp_path / f"{name}.tif", (centres(grid, 32631)[1] - 5_530_000) / 10, grid)
    slope, _ = slope_and_aspect(read_dem(tmp_path, raster_grid(tmp_path)))
    assert_allclose(slope[2:-2, 2:-2], 5.71, atol=0.02)


def test_two_layers_in_a_folder_are_not_taken_for_tiles(tmp_path):
    write_tif(tmp_path / "dem.tif", rough_ground(0, (40, 50)))
    write_tif(tmp_path / "cover.tif", np.ones((12, 15)), utm_grid(12, 15, 100))
    with pytest.raises(InputError, match="cover the same ground"):
        read_dem(tmp_path, utm_grid())


def test_coarsening_averages_and_keeps_mostly_empty_cells_empty(tmp_path):
    values = np.random.default_rng(0).uniform(size=(40, 40))
    values[:4, :3] = np.nan
    expected = values.reshape(10, 4, 10, 4).mean(axis=(1, 3))
    assert_allclose(
        read_raster(write_tif(tmp_path / "a.tif", values), utm_grid(10, 10, 120)), expected, rtol=1e-5
    )


@pytest.mark.parametrize("size", [30, 25, 75])
@pytest.mark.parametrize(
    ("fill", "declared"), [(-32768, True), (-32768, False), (-9999, False), (32767, False), (0, False)]
)
def test_a_border_of_nodata_makes_no_cliffs(tmp_path, fill, declared, size):
    heights = np.pad(np.full((30, 30), 700, np.int16), 5, constant_values=fill)
    path, notices = write_tif(tmp_path / "dem.tif", heights, nodata=fill if declared else None), []
    dem = read_dem(path, raster_grid(path, cell_size=size), notify=notices.append)
    slope, _ = slope_and_aspect(dem)
    assert cover(dem) == pytest.approx(900 / 1600, abs=0.01)
    assert_array_equal(slope.isnull(), dem.isnull())
    assert float(slope.max()) < 1e-3
    assert [f" {fill} " in notice for notice in notices] == ([] if declared else [True])


def test_the_sea_is_not_taken_for_padding(tmp_path):
    coast = np.tile(np.arange(-10, 40).clip(0) * 12, (40, 1)).astype(np.int16)
    assert_array_equal(read_dem(write_tif(tmp_path / "dem.tif", coast), utm_grid()), coast)


def test_heights_in_feet_are_converted_or_asked_about(tmp_path):
    feet = np.full((40, 50), 10_000, np.int16)
    assert_allclose(read_dem(write_tif(tmp_path / "said.tif", feet, units=["ft"]), utm_grid()), 3048)
    with pytest.raises(InputError, match="--units altitude=ft"):
        read_dem(write_tif(tmp_path / "high.tif", feet), utm_grid())
    state_plane = GeoBox((40, 50), Affine(100, 0, 1e6, 0, -100, 2e5), "EPSG:2263")
    path = write_tif(tmp_path / "plane.tif", feet // 10, state_plane)
    with pytest.raises(InputError, match="does not state the unit of its heights"):
        read_dem(path, raster_grid(path))
    assert float(read_dem(path, raster_grid(path), unit="ft").mean()) == pytest.approx(304.8)


def test_no_overlap_gives_both_extents(tmp_path):
    path = write_tif(tmp_path / "far.tif", np.ones((10, 10)), degree_grid(100, 11, 10, 10, 0.1))
    extents = r"longitude 100\.000 to 101\.000, latitude 10\.000 to 11\.000.*longitude 1\.79.*latitude 41\.98"
    with pytest.raises(InputError, match=f"far.tif does not overlap.*{extents}"):
        read_raster(path, utm_grid())


def test_bad_rasters_are_explained(tmp_path):
    whole = write_tif(tmp_path / "whole.tif", rough_ground(0, (40, 50))).read_bytes()
    (tmp_path / "cut.tif").write_bytes(whole[: len(whole) // 2])
    (tmp_path / "text.tif").write_text("<html>Not found</html>")
    write_tif(tmp_path / "nowhere.tif", np.ones((40, 50)), GeoBox((40, 50), utm_grid().affine, None))
    write_tif(tmp_path / "mislabelled.tif", np.ones((40, 50)), GeoBox((40, 50), utm_grid().affine, 4326))
    write_tif(tmp_path / "picture.tif", np.ones((3, 40, 50), np.uint8))
    write_tif(tmp_path / "empty.tif", np.full((40, 50), np.nan))
    for name, finding in {
        "absent": "does not exist",
        "cut": "damaged",
        "text": "not a raster",
        "nowhere": "no coordinate system",
        "mislabelled": "do not fit its coordinate system",
        "picture": "several bands",
        "empty": "has no values in the area",
    }.items():
        with pytest.raises(InputError, match=f"{name}.tif.*{finding}"):
            read_dem(tmp_path / f"{name}.tif", utm_grid())
    assert (read_raster(f"{tmp_path}/picture.tif#2", utm_grid()) == 1).all()


@pytest.mark.parametrize("size", [7, 45, 150])
def test_classes_are_never_mixed(tmp_path, size):
    town_and_water = np.random.default_rng(0).choice(np.uint8([13, 17]), (150, 150))
    path = write_tif(tmp_path / "cover.tif", town_and_water, degree_grid(1.78, 42.01, 150, 150, 0.0003))
    assert read_land_cover(path, utm_grid(8, 8, size)).classes == {13: "Class 13", 17: "Class 17"}


def test_coarsening_takes_the_commonest_class(tmp_path):
    block = np.uint8([[1, 1, 1], [1, 9, 1], [1, 1, 2]])
    assert (
        read_land_cover(write_tif(tmp_path / "a.tif", np.tile(block, (5, 5))), utm_grid(5, 5, 90)) == 1
    ).all()


def test_a_legend_is_known_by_name_and_not_by_its_codes(tmp_path):
    codes, grid = np.tile(np.uint8([0, 10, 50, 50, 50]), (40, 10)), utm_grid()
    worldcover = read_land_cover(write_tif(tmp_path / "ESA_WorldCover_10m_2021.tif", codes), grid)
    assert worldcover.classes == {10: "Tree cover", 50: "Built-up"}
    assert cover(worldcover) == 0.8
    cci = read_land_cover(write_tif(tmp_path / "ESACCI-LC-L4-LCCS-Map-300m.tif", codes), grid)
    assert cci.classes == {10: "Cropland, rainfed", 50: "Trees, broadleaved, evergreen"}
    assert read_land_cover(write_tif(tmp_path / "map.tif", codes), grid).classes[50] == "Class 50"
    assert read_land_cover(tmp_path / "map.tif", grid, legend="cci").classes == cci.classes
    with pytest.raises(InputError, match="code 1, which the worldcover legend lacks"):
        read_land_cover(write_tif(tmp_path / "other.tif", codes | 1), grid, legend="worldcover")


def test_cci_land_cover_is_read_from_its_netcdf(tmp_path):
    axes = {
        "lat": ("lat", np.linspace(42.05, 41.95, 37), {"units": "degrees_north"}),
        "lon": ("lon", np.linspace(1.75, 1.85, 37), {"units": "degrees_east"}),
    }
    maps = {
        name: (("lat", "lon"), np.full((37, 37), code, np.uint8))
        for name, code in (("flag", 1), ("lccs_class", 210))
    }
    xr.Dataset(maps, axes).to_netcdf(tmp_path / "2020.nc")
    assert read_land_cover(tmp_path / "2020.nc", utm_grid()).classes == {210: "Water"}


def test_interpolated_classes_are_refused(tmp_path):
    with pytest.raises(InputError, match=r"15\.5, which is not a class code"):
        read_land_cover(write_tif(tmp_path / "a.tif", np.full((40, 50), 15.5)), utm_grid())


def test_one_hot_channels_keep_gaps_and_report_unseen_classes():
    land_cover, notices = dem_of([[10, 20, 20], [np.nan, 80, 10]]), []
    channels = one_hot(land_cover)
    assert list(channels.code) == [10, 20, 80]
    assert_array_equal(channels.sel(code=20), [[0, 1, 1], [np.nan, 0, 0]])
    assert list(one_hot(land_cover, [20, 10], notify=notices.append).code) == [20, 10]
    assert notices == ["Land cover classes 80 (20.0% of the area) have no channel."]


def test_real_land_cover_keeps_its_classes_and_their_shares(shared_data):
    folder = shared_data / "layer_formats" / "land_cover"
    for path, legend, size in (
        (next(folder.glob("ESA*")), "worldcover", 30),
        (next(folder.glob("*F40*")), "", 30),
    ):
        stored, layer = read_tif(path), read_land_cover(path, raster_grid(path, cell_size=size))
        assert layer.legend == legend
        assert set(layer.classes) <= set(np.unique(stored))
        for code in layer.classes:
            share = (stored == code).sum() / np.isfinite(stored).sum()
            assert float((layer == code).sum() / layer.count()) == pytest.approx(share, abs=0.01)


def test_importing_layers_loads_no_compiler_and_no_plotting():
    code = "import sys, scarline.layers; print({'numba', 'matplotlib', 'pyogrio'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


def test_padding_is_found_on_a_coast_too(tmp_path):
    coast = np.tile(np.arange(-10, 40).clip(0) * 12, (40, 1)).astype(np.int16)
    coast[:5, 40:] = 0
    dem = read_dem(write_tif(tmp_path / "dem.tif", coast), utm_grid(), notify=print)
    assert dem[:5, 40:].isnull().all()
    assert dem.isnull().sum() == 50


def test_a_world_map_is_judged_where_the_area_is(tmp_path):
    mercator = GeoBox((400, 400), Affine(1e5, 0, -2e7, 0, -1e5, 2e7), "EPSG:3857")
    grid = raster_grid(write_tif(tmp_path / "a.tif", np.ones((400, 400)), mercator), area=(12, 58, 18, 62))
    assert (grid.crs.epsg, grid.affine.a) == (32633, 50_000)
    with pytest.raises(InputError, match="Give an --area"):
        raster_grid(write_tif(tmp_path / "b.tif", np.ones((180, 360)), degree_grid(-180, 90, 180, 360, 1)))


def test_derived_layers_align_with_their_source(tmp_path):
    odd = GeoBox((40, 50), Affine(999.4037, 0, 388313.655454, 0, -999.4037, 3803417.827628), "EPSG:32611")
    dem = read_dem(write_tif(tmp_path / "a.tif", rough_ground(0, (40, 50)), odd), odd)
    assert (dem + slope_and_aspect(dem)[0]).shape == (40, 50)
