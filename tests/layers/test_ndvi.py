import numpy as np
import pytest
from affine import Affine
from layers.simulated import read_tif, utm_grid, write_tif
from numpy.testing import assert_allclose
from odc.geo.geobox import GeoBox

from scarline import InputError
from scarline.layers import ndvi_from_bands, open_ndvi, raster_grid

GRID = utm_grid(4, 4, 250)


def write_composite(folder, day_of_year, value, cloudy_corner=False):
    name = f"MOD13Q1.061__250m_16_days_{{}}_doy2020{day_of_year:03}_aid0001.tif"
    reliability = np.zeros((4, 4), np.int8)
    reliability[0, :2] = 3 * cloudy_corner, 1
    write_tif(folder / name.format("NDVI"), np.full((4, 4), value, np.int16), GRID)
    write_tif(folder / name.format("EVI"), np.full((4, 4), 1, np.int16), GRID)
    write_tif(folder / name.format("pixel_reliability"), reliability, GRID)


@pytest.fixture
def composites(tmp_path):
    write_composite(tmp_path, 1, 6000)
    write_composite(tmp_path, 17, 4000, cloudy_corner=True)
    write_composite(tmp_path, 33, -3000)
    write_composite(tmp_path, 49, 500)
    return open_ndvi(tmp_path)


def test_the_mean_leaves_out_cloud_fill_and_composites_that_end_too_late(composites):
    mean = composites.mean(GRID, end="2020-03-01")
    assert_allclose(mean[0, :3], [0.6, 0.5, 0.5], atol=1e-6)
    assert mean.period == "2020-01-01 to 2020-02-17"
    assert_allclose(composites.mean(GRID)[1], 0.35, atol=1e-6)
    with pytest.raises(InputError, match="covers 2020-01-01 to 2020-03-04"):
        composites.mean(GRID, "2021", "2021")


def test_a_day_uses_only_composites_that_ended_before_it(composites):
    series = composites.daily(GRID, "2020-01-16", "2020-03-05")
    days = ["2020-01-16", "2020-01-17", "2020-02-01", "2020-02-02", "2020-03-04", "2020-03-05"]
    assert_allclose(series.sel(day=days)[:, 1, 1], [np.nan, 0.6, 0.6, 0.4, 0.4, 0.05], atol=1e-6)
    assert series.sel(day="2020-02-10")[0, 0] == pytest.approx(0.6)


def test_later_observations_change_nothing(tmp_path):
    write_composite(tmp_path, 1, 6000)
    before = open_ndvi(tmp_path).daily(GRID, "2020-01-20", "2020-01-31")
    write_composite(tmp_path, 17, 100)
    assert open_ndvi(tmp_path).daily(GRID, "2020-01-20", "2020-01-31").equals(before)


@pytest.mark.parametrize(
    ("stored", "scale"),
    [
        (np.float32(0.62), 1),
        (np.int16(6200), 1),
        (np.float32(6200), 1),
        (np.int16(6200), 10_000),
        (np.int16(62), 0.01),
    ],
)
def test_every_usual_scale_is_understood(tmp_path, stored, scale):
    path = write_tif(tmp_path / "ndvi.tif", np.full((4, 4), stored), GRID, scales=[scale])
    assert_allclose(open_ndvi(path).mean(GRID), 0.62, atol=1e-6)


def test_an_unknown_scale_is_asked_for(tmp_path):
    path = write_tif(tmp_path / "ndvi.tif", np.full((4, 4), 175, np.uint8), GRID)
    with pytest.raises(InputError, match="Give --scale"):
        open_ndvi(path).mean(GRID)
    assert_allclose(open_ndvi(path, scale=0.004, offset=-0.08).mean(GRID), 0.62, atol=1e-6)


def test_heights_do_not_pass_for_sparse_vegetation(tmp_path):
    stored = np.full((4, 4), 1900, np.int16)
    with pytest.raises(InputError, match="right file"):
        open_ndvi(write_tif(tmp_path / "srtm.tif", stored, GRID)).mean(GRID)
    assert_allclose(open_ndvi(write_tif(tmp_path / "ndvi.tif", stored, GRID)).mean(GRID), 0.19, atol=1e-6)


def from_counts(folder, red, nir, prefix="", **options):
    paths = [
        write_tif(folder / f"{prefix}B{n}.TIF", np.resize(np.uint16(v), (4, 4)), GRID)
        for n, v in enumerate((red, nir))
    ]
    return ndvi_from_bands(*paths, **options).mean(GRID)[0]


def test_unsigned_bands_do_not_wrap_and_zero_is_missing(tmp_path):
    assert_allclose(from_counts(tmp_path, [3000, 0], [1000, 0], scale=1e-4)[:2], [-0.5, np.nan], atol=1e-6)


def test_offsets_are_applied_or_asked_for(tmp_path):
    assert_allclose(
        from_counts(tmp_path, 10_000, 20_000, "LC08_L2SP_042034_20200901_20200906_02_T1_SR_"),
        0.647,
        atol=1e-3,
    )
    assert_allclose(from_counts(tmp_path, 2000, 4000, scale=1e-4, offset=-0.1), 0.5, atol=1e-6)
    with pytest.raises(InputError, match="an offset changes NDVI"):
        from_counts(tmp_path, 2000, 4000)


def test_a_simulated_hdf4_tile(tmp_path):
    hdf = pytest.importorskip("pyhdf.SD")
    path = tmp_path / "MOD13Q1.A2020001.h18v04.061.2020326033415.hdf"
    file = hdf.SD(str(path), hdf.SDC.WRITE | hdf.SDC.CREATE)
    layout = "UpperLeftPointMtrs=(100000.0,4700000.0)\n\t\tLowerRightMtrs=(110000.0,4690000.0)\n"
    layout += "\t\tProjection=GCTP_SNSOID\n"
    file.attr("StructMetadata.0").set(hdf.SDC.CHAR8, layout)
    ndvi = np.tile(np.arange(40, dtype=np.int16)[:, None] * 200, 40)
    reliability = np.zeros_like(ndvi)
    ndvi[:, 5], reliability[:, 30] = -3000, 3
    for name, values in (("NDVI", ndvi), ("EVI", ndvi // 2), ("pixel reliability", reliability)):
        field = file.create(f"250m 16 days {name}", hdf.SDC.INT16, values.shape)
        field[:] = values
        if name != "pixel reliability":
            field.scale_factor = 10_000.0
        field.endaccess()
    file.end()
    tile = GeoBox((40, 40), Affine(250, 0, 100_000, 0, -250, 4_700_000), "+proj=sinu +R=6371007.181")
    expected = np.where((ndvi < 0) | (reliability > 1), np.nan, ndvi / 10_000)
    assert_allclose(open_ndvi(path).mean(tile[3:20, 2:35]), expected[3:20, 2:35], atol=1e-5)


def test_real_mod13q1(shared_data):
    folder = shared_data / "layer_formats" / "mod13q1_sinop"
    stored = np.array([read_tif(path) for path in sorted(folder.glob("*.tif"))])
    grid = raster_grid(folder)
    mean = open_ndvi(folder).mean(grid)
    assert grid.crs.epsg == 32721
    assert mean.period == "2013-09-14 to 2014-09-13"
    assert float(mean.mean()) == pytest.approx(
        stored[(stored >= -2000) & (stored <= 10_000)].mean() / 1e4, abs=0.003
    )
    assert -0.2 <= mean.min() < mean.max() <= 1


def test_one_file_is_read_with_the_reliability_beside_it(tmp_path):
    write_composite(tmp_path, 17, 4000, cloudy_corner=True)
    assert_allclose(open_ndvi(next(tmp_path.glob("*NDVI*"))).mean(GRID)[0, :2], [np.nan, 0.4], atol=1e-6)


def test_a_composite_named_by_two_dates_ends_on_the_second(tmp_path):
    path = write_tif(tmp_path / "ndvi_2021-01-01_2021-12-31.tif", np.full((4, 4), 0.5), GRID)
    with pytest.raises(InputError, match="covers 2021-01-01 to 2021-12-31"):
        open_ndvi(path).mean(GRID, end="2021-06")
