"""What is and is not a scar, and how large it is, on simulated scenes."""

import geopandas
import numpy as np
import pandas as pd
import pytest
import shapely
from affine import Affine
from burns.landscape import (
    CHAR,
    CURED,
    FAINT,
    FIRE,
    GREEN,
    GRID,
    POST,
    PRE,
    SHADE,
    SIDE,
    STUBBLE,
    WATER,
    disc,
    ground,
    iou,
    landsat,
    pair,
)
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from layers.simulated import centres, degree_grid, utm_grid, write_tif
from numpy.testing import assert_allclose, assert_array_equal
from odc.geo.geobox import GeoBox
from pyproj import Geod
from scipy import ndimage
from sklearn.metrics import jaccard_score, precision_score, recall_score

from scarline import InputError, map_burns
from scarline.burns.hectares import CellAreas
from scarline.burns.indices import severity_class
from scarline.burns.patches import fill_holes, heavy_patches
from scarline.burns.scars import find_scars

OTHER = disc(105, 12, 6)
MASKS = arrays(bool, array_shapes(min_dims=2, max_dims=2, max_side=12)).map(
    lambda m: m.repeat(5, 0).repeat(7, 1)
)


@pytest.mark.parametrize(
    ("land", "burn"), [(GREEN, CHAR), (CURED, CHAR), (GREEN, FAINT), (SHADE, (0.05, 0.1))]
)
def test_two_fires_survive_whatever_the_season(tmp_path, land, burn):
    result = map_burns(**pair(tmp_path, ground(land, (FIRE | OTHER, burn))))
    assert iou(result, FIRE | OTHER) > 0.97
    assert len(result.scars) == 2
    assert (result["severity"].values[~ndimage.binary_dilation(FIRE | OTHER)] == 0).all()


@pytest.mark.parametrize("cover", [GREEN, CURED, STUBBLE, SHADE, WATER])
@pytest.mark.parametrize("where", [FIRE, ~OTHER])
def test_other_changes_are_no_scar(tmp_path, cover, where):
    assert map_burns(**pair(tmp_path, ground(GREEN, (where, cover)))).burned_ha == 0


@pytest.mark.parametrize("noise", [0, 0.01, 0.03])
def test_noise_is_no_scar(tmp_path, noise):
    files = pair(tmp_path, ground(side=400, noise=noise), ground(side=400, noise=noise, seed=1))
    result = map_burns(**files)
    result.save(tmp_path / "out")
    assert result.burned_ha == map_burns(dnbr=tmp_path / "out" / "dnbr.tif").burned_ha == 0


@pytest.mark.parametrize("radius", [60, 72, 200])
def test_a_scene_that_is_mostly_burned(tmp_path, radius):
    fire = disc(60, 60, radius)
    result = map_burns(**pair(tmp_path, ground(GREEN, (fire, CHAR))))
    alone = map_burns(dnbr=write_tif(tmp_path / "dnbr.tif", result["dnbr"].values))
    assert min(iou(result, fire), iou(alone, fire)) > 0.99
    assert result["severity"][60, 60] == 4
    assert (result.facts["evidence"] == "weak") == fire.all()


@pytest.mark.parametrize("land", [GREEN, CURED])
def test_islands_stay_unburned(tmp_path, land):
    island, speck = disc(50, 55, 7), disc(50, 75, 1)
    result = map_burns(**pair(tmp_path, ground(land, (FIRE & ~island & ~speck, CHAR))))
    assert (result["severity"].values[island | speck] == 0).all()
    assert (result["burned"].values[disc(50, 55, 6)] == 0).all()


def test_grass_that_cures_elsewhere_neither_hides_a_fire_nor_lowers_its_severity(tmp_path):
    fire, grass = disc(50, 50, 20, side=300), ~disc(0, 0, 190, side=300)
    after = ground(GREEN, (grass, CURED), (fire, (0.17, 0.12)), side=300)
    result = map_burns(**pair(tmp_path, after))
    assert iou(result, fire) > 0.97
    assert np.median(result["severity"].values[fire]) == 2  # dNBR 0.33


def test_a_harvested_field_is_left_out_with_a_doubt(tmp_path):
    result = map_burns(**pair(tmp_path, ground(GREEN, (FIRE, STUBBLE)), ground(GREEN, (FIRE, (0.5, 0.08)))))
    assert result.burned_ha == 0
    assert "taken for harvest" in " ".join(result.facts["doubts"])


def test_partly_burned_edge_cells_do_not_swell_a_small_scar(tmp_path):
    share = ndimage.gaussian_filter(disc(60, 60, 6).astype(np.float32), 0.8)
    result = map_burns(
        **pair(tmp_path, ground() + share * np.float32(np.subtract(CHAR, GREEN))[:, None, None])
    )
    assert result.burned_ha == pytest.approx(share.sum() * 0.09, rel=0.15)


def test_position_and_orientation_do_not_matter(tmp_path):
    before, after = ground(seed=1), ground(CURED, (FIRE | OTHER, CHAR))
    plain = map_burns(**pair(tmp_path, after, before))["burned"].values
    turned = map_burns(**pair(tmp_path, *(np.rot90(bands, axes=(1, 2)) for bands in (after, before))))
    assert_array_equal(turned["burned"], np.rot90(plain))


def test_undated_scenes_in_the_wrong_order_are_doubted(tmp_path):
    result = map_burns(**pair(tmp_path, ground(), ground(GREEN, (FIRE, CHAR), seed=1)))
    assert result.burned_ha == 0
    assert "wrong order" in result.facts["doubts"][0]


def test_a_fixed_cut_is_the_plain_rule_less_specks(tmp_path):
    result = map_burns(**pair(tmp_path, ground(CURED, (FIRE, CHAR))), threshold=0.33)
    above = result["dnbr"].values > 0.33
    labels, _ = ndimage.label(above, np.ones((3, 3)))
    assert_array_equal(result["burned"], above & (np.bincount(labels.ravel()) >= 5)[labels])
    assert above.sum() > (result["burned"] == 1).sum()


def test_class_limits_are_key_and_bensons():
    dnbr = np.float32([-0.3, 0.099, 0.1, 0.269, 0.27, 0.439, 0.44, 0.659, 0.66, 1.3])
    assert severity_class(dnbr).tolist() == [0, 0, 1, 1, 2, 2, 3, 3, 4, 4]


def test_detections_pick_out_the_real_fires(tmp_path):
    def detections(*rows):
        x, y = centres(GRID, 4326)
        return pd.DataFrame(
            [(y[cell], x[cell], day, 1200, "N") for cell, day in rows],
            columns=["latitude", "longitude", "acq_date", "acq_time", "satellite"],
        )

    understorey = disc(105, 105, 9)
    after = ground(GREEN, (FIRE | OTHER, CHAR), (understorey, (0.23, 0.11)))
    scenes = landsat(tmp_path, PRE, ground(seed=1)), landsat(tmp_path, POST, after)
    assert iou(map_burns(*scenes), FIRE | OTHER) > 0.97
    seen = detections(((30, 70), "2021-07-01"), ((105, 105), "2021-07-02"), ((105, 12), "2020-07-01"))
    result = map_burns(*scenes, detections=seen)
    assert iou(result, FIRE | understorey) > 0.97
    assert result.facts["doubtful_ha"] == pytest.approx(OTHER.sum() * 0.09, rel=0.15)
    with pytest.raises(InputError, match="confirm no fire"):
        map_burns(*scenes, detections=seen[2:])


def test_scores_match_scikit_learn_and_leave_the_map_alone(tmp_path):
    after, truth = ground(GREEN, (FIRE, CHAR)), disc(58, 66, 22)
    after[:, 60:65] = np.nan
    files = pair(tmp_path, after)
    result = map_burns(**files, reference=write_tif(tmp_path / "truth.tif", truth.astype(np.uint8)))
    burned = result["burned"].values
    assert_array_equal(burned, map_burns(**files)["burned"])
    known = ~np.isnan(burned)
    for name, score in (("iou", jaccard_score), ("precision", precision_score), ("recall", recall_score)):
        assert result.facts["reference"][name] == pytest.approx(score(truth[known], burned[known]), abs=2e-4)


@pytest.mark.parametrize(
    "grid",
    [
        GRID,
        degree_grid(25, 68, SIDE, SIDE, 0.0005),
        degree_grid(179.97, -17, SIDE, SIDE, 0.0005),
        degree_grid(240, 38, SIDE, SIDE, 0.0005),
        GeoBox((SIDE, SIDE), Affine(60, 0, 2e6, 0, -60, 9e6), "EPSG:3857"),
        GeoBox((SIDE, SIDE), Affine(100, 0, 6.2e6, 0, -100, 2.2e6), "EPSG:2227"),
    ],
)
def test_hectares_are_geodesic(tmp_path, grid):
    fire = FIRE & ~disc(50, 50, 6)
    summary = map_burns(**pair(tmp_path, ground(GREEN, (fire, CHAR)), grid=grid)).save(tmp_path / "out")
    scars = geopandas.read_file(tmp_path / "out" / "scars.gpkg")
    outline = shapely.orient_polygons(scars.geometry[0])
    hectares = Geod(ellps="WGS84").geometry_area_perimeter(outline)[0] / 1e4
    assert outline.is_valid
    assert np.abs(outline.bounds).max() <= 180
    by_class = sum(item["hectares"] for item in summary["severity"])
    assert_allclose([scars.hectares[0], summary["burned_ha"], by_class], hectares, rtol=2e-4)


def test_the_globe_has_its_area():
    assert CellAreas(degree_grid(-180, 90, 360, 720, 0.5)).total() == pytest.approx(5.10066e10, rel=1e-3)


@given(MASKS)
def test_polygons_cover_exactly_the_burned_cells(mask):
    scars = find_scars(mask, CellAreas(utm_grid(*mask.shape)), lambda rows, columns: {})
    rows, columns = np.indices(mask.shape) + 0.5
    assert shapely.is_valid(scars["cells"]).all()
    assert len(scars) == ndimage.label(mask, np.ones((3, 3)))[1]
    assert_array_equal(
        shapely.contains_xy(shapely.GeometryCollection(list(scars["cells"])), columns, rows), mask
    )


@given(MASKS, st.integers(1, 300))
def test_windows_find_the_patches_of_the_whole_mask(mask, least):
    labels, _ = ndimage.label(mask, np.ones((3, 3)))
    assert_array_equal(
        heavy_patches(mask, mask, least), mask & (np.bincount(labels.ravel()) >= least)[labels]
    )
    filled = ndimage.binary_fill_holes(mask)
    fill_holes(mask, np.ones(mask.shape))
    assert_array_equal(mask, filled)
