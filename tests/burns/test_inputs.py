"""Each product's names, scale, offset, fill and quality band, on simulated files."""

import shutil
import zipfile

import numpy as np
import pytest
from affine import Affine
from burns.landscape import (
    CHAR,
    CLEAR_QA,
    FIRE,
    GREEN,
    GRID,
    POST,
    PRE,
    SIDE,
    disc,
    ground,
    iou,
    landsat,
    landsat_counts,
    modis_hdf,
    pair,
    sentinel,
)
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from layers.simulated import centres, degree_grid, utm_grid, write_tif
from numpy.testing import assert_allclose, assert_array_equal
from odc.geo.geobox import GeoBox

from scarline import InputError, map_burns
from scarline.burns import compositing, deliveries
from scarline.burns.indices import nbr

BEFORE, AFTER = ground(noise=0), ground(GREEN, (FIRE, CHAR), noise=0)
DNBR = np.where(FIRE, 0.5 + 1 / 3, 0)


def flat(nir, swir, dtype):
    return np.ones((2, 20, 20), dtype) * np.array([nir, swir], dtype)[:, None, None]


def assert_is_the_fire(result):
    assert_allclose(result["dnbr"], DNBR, atol=1e-3)
    assert iou(result, FIRE) > 0.99


def test_dnbr_is_before_minus_after(tmp_path):
    result = map_burns(**pair(tmp_path, flat(0.1, 0.3, "f4"), flat(0.3, 0.1, "f4")))
    assert_allclose(result["dnbr"], 1, atol=1e-6)
    assert_allclose(result["rdnbr"], 1 / np.sqrt(0.5), atol=1e-6)
    assert_allclose(result["rbr"], 1 / 1.501, atol=1e-6)
    assert (result["severity"] == 4).all()


def test_unsigned_bands_do_not_wrap_and_a_zero_sum_is_missing():
    assert_array_equal(nbr(np.array([1000, 0], np.uint16), np.array([3000, 0], np.uint16)), [-0.5, np.nan])


def test_landsat_offset_does_not_cancel_and_fill_is_masked_first(tmp_path):
    counts = flat(20_000, 10_000, np.uint16)
    counts[:, 0] = 0
    result = map_burns(**pair(tmp_path, counts, counts), scale=0.0000275, offset=-0.2)
    assert_allclose(result["nbr_pre"][1:], 0.275 / 0.425, atol=1e-5)
    assert result["burned"][0].isnull().all()


@pytest.mark.parametrize("sensor", ["LT04", "LT05", "LE07", "LC08", "LC09"])
def test_landsat_folders(tmp_path, sensor):
    assert_is_the_fire(map_burns(landsat(tmp_path, sensor + PRE[4:], BEFORE), landsat(tmp_path, POST, AFTER)))


@pytest.mark.parametrize("kind", ["tar", "gztar", "zip"])
def test_landsat_archives(tmp_path, kind):
    folders = landsat(tmp_path, PRE, BEFORE), landsat(tmp_path, POST, AFTER)
    assert_is_the_fire(map_burns(*(shutil.make_archive(folder, kind, folder) for folder in folders)))


def test_landsat_level_1_is_scaled_by_its_metadata(tmp_path):
    for name, bands in ((PRE, BEFORE), (POST, AFTER)):
        name = name.replace("L2SP", "L1TP")
        lines = ["SUN_ELEVATION = 30.0"]
        for number, band in zip("57", bands, strict=True):
            write_tif(
                tmp_path / name[17:25] / f"{name}_B{number}.TIF",
                ((band / 2 + 0.1) / 2e-5).round().astype("u2"),
            )
            lines += [f"REFLECTANCE_MULT_BAND_{number} = 2.0E-05", f"REFLECTANCE_ADD_BAND_{number} = -0.1"]
        (tmp_path / name[17:25] / f"{name}_MTL.txt").write_text("\n".join(lines))
    assert_is_the_fire(map_burns(tmp_path / "20210601", tmp_path / "20210804"))


@pytest.mark.parametrize("baselines", [("0300", "0400"), ("0500", "0301"), ("0500", "0511")])
def test_sentinel_offset_follows_the_baseline_and_not_the_date(tmp_path, baselines):
    pre = sentinel(tmp_path, "20190601", baselines[0], BEFORE)
    post = sentinel(tmp_path, "20190801", baselines[1], AFTER)
    assert_is_the_fire(map_burns(pre, shutil.make_archive(post, "zip", tmp_path, post.name)))


def test_an_offset_left_in_one_scene_is_no_burn(tmp_path):
    files = pair(tmp_path, flat(4000, 2000, np.uint16), flat(3000, 1000, np.uint16))
    with pytest.raises(InputError, match=r"--post-offset -0\.1"):
        map_burns(**files, scale=0.0001)
    assert_allclose(map_burns(**files, scale=0.0001, post_offset=-0.1)["dnbr"], 0, atol=1e-6)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "Give --scale and --offset"),
        ({"scale": 0.0001, "offset": -0.1}, "subtracted twice"),
        ({"scale": 1}, "is not reflectance"),
        ({"scale": 0.0001, "offset": -1000}, "added after the scale"),
        ({"scale": 0}, "positive"),
    ],
)
def test_unknown_and_wrong_scales_are_refused(tmp_path, options, message):
    counts = flat(3000, 500, np.uint16)
    with pytest.raises(InputError, match=message):
        map_burns(**pair(tmp_path, counts, counts), **options)


def test_modis_in_hdf4(tmp_path):
    pytest.importorskip("pyhdf")
    files = []
    for day, bands in ((140, BEFORE), (189, AFTER)):
        nir, swir = (bands * 10_000).round()
        nir[0] = 32767
        fields = {f"BRDF_Albedo_Band_Mandatory_Quality_Band{number}": nir * 0 for number in (2, 7)}
        fields |= {
            "Nadir_Reflectance_Band1": swir,
            "Nadir_Reflectance_Band2": nir,
            "Nadir_Reflectance_Band7": swir,
        }
        files.append(modis_hdf(tmp_path / f"MCD43A4.A2021{day}.h22v05.061.2021200000000.hdf", fields, 32767))
    result = map_burns(*files)
    assert_allclose(result["dnbr"][1:], DNBR[1:], atol=1e-3)
    assert result["burned"][0].isnull().all()
    assert result.burned_ha == pytest.approx(FIRE.sum() * 21.466, rel=0.02)
    assert result.facts["inputs"]["pre"][0]["date"] == "2021-05-20"


@pytest.mark.parametrize(
    ("names", "encode", "options"),
    [
        (("red", "SWIR2", "NIR"), np.float32, {}),
        (("B4", "B12", "B8"), lambda bands: bands * 10_000, {"scale": 0.0001}),
        (("SR_B4", "SR_B7", "SR_B5"), landsat_counts, {}),
    ],
)
def test_one_file_with_named_bands(tmp_path, names, encode, options):
    files = [
        write_tif(
            tmp_path / f"LC08_{day}.tif" if "SR_B4" in names else tmp_path / f"{day}.tif",
            encode(bands[[1, 1, 0]]),
            descriptions=names,
        )
        for day, bands in (("20210601", BEFORE), ("20210801", AFTER))
    ]
    assert_is_the_fire(map_burns(*files, **options))


@pytest.mark.parametrize(
    ("names", "message"),
    [
        (("SR_B5", "SR_B7", "SR_B6"), None),
        (("SR_B4", "SR_B7", "ST_B6"), None),
        (("SR_B5", "SR_B7", "SR_B4"), "--pre-nir"),  # band 5 is near infrared on Landsat 8 but not on 7
        (("may_nir", "may_swir2", "june_nir"), "both band NIR"),
    ],
)
def test_bands_are_told_by_their_names_only_where_that_is_certain(tmp_path, names, message):
    files = [
        write_tif(tmp_path / f"{side}.tif", landsat_counts(bands[[0, 1, 1]]), descriptions=names)
        for side, bands in (("pre", BEFORE), ("post", AFTER))
    ]
    if message is None:
        assert_is_the_fire(map_burns(*files))
    else:
        with pytest.raises(InputError, match=message):
            map_burns(*files)


def test_a_files_own_scale_stands_unless_it_is_overruled(tmp_path):
    def scenes(offset):
        tags = {"descriptions": ("nir", "swir2"), "scales": (1e-4, 1e-4), "offsets": (offset, offset)}
        counts = [((bands + 0.2) * 10_000).round().astype(np.uint16) for bands in (BEFORE, AFTER)]
        return [write_tif(tmp_path / f"{side}.tif", each, **tags) for side, each in enumerate(counts)]

    assert_is_the_fire(map_burns(*scenes(-0.2), scale=2e-5, offset=0))
    assert_is_the_fire(map_burns(*scenes(-0.3), pre_offset=-0.2, post_offset=-0.2))


def test_unnamed_bands_are_asked_for_and_taken_by_number(tmp_path):
    stack = write_tif(tmp_path / "stack.tif", np.concatenate([BEFORE, AFTER]))
    with pytest.raises(InputError, match="--pre-nir"):
        map_burns(stack, stack)
    names = ("pre_nir", "pre_swir", "post_nir", "post_swir")
    assert_is_the_fire(map_burns(**{name: f"{stack}#{number}" for number, name in enumerate(names, 1)}))


def test_loose_product_files_bring_their_scale_and_quality_band(tmp_path):
    cloud = disc(100, 20, 8)
    pre, post = (
        landsat(tmp_path, PRE, BEFORE),
        landsat(tmp_path, POST, AFTER, np.where(cloud, 22280, CLEAR_QA)),
    )
    nir, swir = post / f"{POST}_SR_B5.TIF", post / f"{POST}_SR_B7.TIF"
    assert_array_equal(map_burns(pre, post_nir=nir, post_swir=swir)["burned"].isnull(), cloud)
    with pytest.raises(InputError, match="not the near-infrared band"):
        map_burns(pre, post_nir=swir, post_swir=nir)


@pytest.mark.parametrize("factor", [1, 1000])
@pytest.mark.parametrize("fire", [FIRE, disc(9, 9, 4)])
def test_ready_dnbr_scaled_or_not(tmp_path, factor, fire):
    values = (np.where(fire, 0.5, 0) * factor).astype(np.float32 if factor == 1 else np.int16)
    values[-1] = -9999
    result = map_burns(dnbr=write_tif(tmp_path / "d.tif", values))
    assert_allclose(result["dnbr"][:-1], np.where(fire, 0.5, 0)[:-1])
    assert result["burned"][-1].isnull().all()
    assert iou(result, fire) > 0.95


@pytest.mark.parametrize("values", [(FIRE * 4).astype(np.uint8), (DNBR * 10_000).astype(np.int16)])
def test_other_rasters_are_not_taken_for_dnbr(tmp_path, values):
    with pytest.raises(InputError, match="not dNBR"):
        map_burns(dnbr=write_tif(tmp_path / "d.tif", values))


@pytest.mark.parametrize("code", [1, *(CLEAR_QA | 1 << bit for bit in (1, 2, 3, 4, 5, 7))])
def test_masked_landsat_cells_are_unknown_not_unburned(tmp_path, code):
    hidden = disc(50, 80, 12)
    result = map_burns(
        landsat(tmp_path, PRE, BEFORE), landsat(tmp_path, POST, AFTER, np.where(hidden, code, CLEAR_QA))
    )
    for name in ("burned", "severity", "dnbr"):
        assert_array_equal(result[name].isnull(), hidden)
    assert result.facts["unknown_ha"] == pytest.approx(hidden.sum() * 0.09, rel=0.002)
    assert any("borders the scars" in notice for notice in result.notices)


def test_sentinel_classes(tmp_path):
    classes = np.tile(np.arange(SIDE) // 10, (SIDE, 1))
    result = map_burns(
        sentinel(tmp_path, "20230601", "0509", BEFORE), sentinel(tmp_path, "20230801", "0509", AFTER, classes)
    )
    assert_array_equal(result["burned"].notnull(), np.isin(classes, [2, 4, 5, 7]))


def test_scenes_are_composited_and_cloudy_ones_left_out(tmp_path):
    cloud, pre = disc(50, 60, 10), landsat(tmp_path, PRE, BEFORE)
    landsat(
        tmp_path / "post",
        POST,
        ground(GREEN, (FIRE, CHAR), (cloud, (0.6, 0.4)), noise=0),
        np.where(cloud, 22280, CLEAR_QA),
    )
    landsat(tmp_path / "post", POST.replace("0804", "0805"), AFTER)
    landsat(
        tmp_path / "post", POST.replace("0804", "0806"), BEFORE, np.where(disc(0, 0, 60), 22280, CLEAR_QA)
    )
    result = map_burns(pre, tmp_path / "post")
    assert_is_the_fire(result)
    assert [scene["used"] for scene in result.facts["inputs"]["post"]] == [True, True, False]
    assert all(
        scene["used"] for scene in map_burns(pre, tmp_path / "post", max_cloud=50).facts["inputs"]["post"]
    )


@given(arrays(np.float32, (4, 3, 2), elements=st.sampled_from([np.nan, 0.125, 0.25, 0.5, 1])))
@pytest.mark.filterwarnings("ignore:All-NaN")
def test_the_composite_is_numpys_median(stack):
    assert_array_equal(compositing._median(list(stack)), np.nanmedian(stack, axis=0))


@pytest.mark.parametrize(
    "grid",
    [
        GRID.translate_pix(7, -5),
        GeoBox((300, 300), GRID.affine @ Affine.translation(-9.3, -9.3) @ Affine.scale(0.5), GRID.crs),
        GRID.flipy(),
        GRID.to_crs("EPSG:32630"),
        GRID.to_crs("EPSG:4326"),
    ],
)
def test_scenes_on_different_grids(tmp_path, grid):
    def fire_on(other):
        x, y = centres(other, GRID.crs.wkt)
        return np.hypot(x - 401_800, y - 4_648_200) < 800

    after = np.where(fire_on(grid), np.reshape(CHAR, (2, 1, 1)), np.reshape(GREEN, (2, 1, 1)))
    result = map_burns(landsat(tmp_path, PRE, BEFORE), landsat(tmp_path, POST, after, grid=grid))
    assert iou(result, fire_on(result.grid)) > 0.94


def test_an_area_limits_the_map_and_may_lie_wholly_in_a_scar(tmp_path):
    grid = degree_grid(10, 45, SIDE, SIDE, 0.0003)
    files = pair(tmp_path, ground(GREEN, (FIRE, CHAR)), grid=grid)
    result = map_burns(**files, area=(10.015, 44.982, 10.021, 44.988))
    assert result.grid.shape == (20, 20)
    assert (result["burned"] == 1).all()
    assert result.facts["evidence"] == "clear"
    with pytest.raises(InputError, match="lies outside"):
        map_burns(**files, area="44,10,45,11")


def test_scenes_that_cannot_be_paired(tmp_path):
    pre, post = landsat(tmp_path, PRE, BEFORE), landsat(tmp_path, POST, AFTER)
    far = landsat(tmp_path / "far", POST, AFTER, grid=GRID.translate_pix(500, 0))
    left, right = (np.where(np.arange(SIDE) // 60 == half, 1, CLEAR_QA) for half in (0, 1))
    halves = landsat(tmp_path / "a", PRE, BEFORE, left), landsat(tmp_path / "a", POST, AFTER, right)
    cases = {"is not earlier": (post, pre), "both before and after": (pre, pre), "do not overlap": (pre, far)}
    for message, scenes in (cases | {"clear both before and after": halves}).items():
        with pytest.raises(InputError, match=message):
            map_burns(*scenes)
    (post / f"{POST}_SR_B7.TIF").unlink()
    with pytest.raises(InputError, match="lacks band B7"):
        map_burns(pre, post)


def test_archives_stay_in_their_folder_and_within_a_size(tmp_path, monkeypatch):
    archive, scratch = tmp_path / "scene.zip", tmp_path / "scratch"
    scratch.mkdir()
    with zipfile.ZipFile(archive, "w") as zipped:
        zipped.writestr("../../../nir.tif", "0" * 2000)
    assert deliveries.rasters_in(archive, scratch)[0].resolve().is_relative_to(scratch)
    monkeypatch.setattr(deliveries, "MAX_UNPACKED_BYTES", 1000)
    with pytest.raises(InputError, match="unpacks to over"):
        deliveries.rasters_in(archive, scratch)


def test_too_large_a_map_is_refused_before_it_is_read(tmp_path):
    far = utm_grid(SIDE, SIDE).translate_pix(11_000, 11_000)
    for side, name in (("pre", PRE), ("post", POST)):
        landsat(tmp_path / side, name, BEFORE)
        landsat(tmp_path / side, name.replace("198031", "196033"), BEFORE, grid=far)
    with pytest.raises(InputError, match="smaller --area"):
        map_burns(tmp_path / "pre", tmp_path / "post")
