import geopandas
import numpy as np
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st
from layers.simulated import NORTH, WEST, centres, read_tif, utm_grid, write_csv
from numpy.testing import assert_allclose

from scarline import InputError
from scarline.layers import area_grid, raster_grid
from scarline.layers.distance import distance_to, distance_to_shapes
from scarline.layers.vectors import open_vectors


def by_shapely(shapes, grid):
    return shapely.distance(shapely.points(*centres(grid)), shapely.GeometryCollection(list(shapes)))


def write_shapes(path, shapes, crs=32631, saved_as=None, **options):
    geopandas.GeoSeries(shapes, crs=crs).to_crs(saved_as or crs).to_file(path, **options)
    return path


@given(st.integers(0, 10_000))
def test_distances_are_exact(seed):
    places = np.random.default_rng(seed).uniform(-2000, 3000, (30, 2)) * [1, -1] + [WEST, NORTH]
    town = shapely.Point(places[0]).buffer(600).difference(shapely.Point(places[0]).buffer(200))
    shapes = np.array(
        [town, shapely.MultiPoint(places[1:20]), shapely.MultiLineString([places[20:23], places[23:26]])]
    )
    assert_allclose(distance_to_shapes(shapes, utm_grid()), by_shapely(shapes, utm_grid()), atol=0.01)


@pytest.mark.parametrize(
    ("name", "crs"), [("a.gpkg", 32631), ("a.geojson", 4326), ("a.shp", 3857), ("a.kml", 4326)]
)
def test_a_road_just_outside_counts(tmp_path, name, crs):
    roads = [shapely.LineString([(x, NORTH + 500), (x, NORTH - 2000)]) for x in (WEST - 100, WEST + 1400)]
    metres = distance_to(open_vectors(write_shapes(tmp_path / name, roads, saved_as=crs)), utm_grid())
    assert_allclose(metres, by_shapely(roads, utm_grid()), atol=0.2)


def test_the_nearest_place_is_found_however_far_off(tmp_path):
    grid = utm_grid(10, 200, 1000)
    places = shapely.points([(WEST, NORTH), (WEST + 270_000, NORTH)])
    assert_allclose(
        distance_to(open_vectors(write_shapes(tmp_path / "a.gpkg", places)), grid),
        by_shapely(places, grid),
        atol=0.1,
    )


def test_places_across_the_antimeridian_count(tmp_path):
    grid = area_grid((179.9, -16.05, 179.99, -15.95), 500)
    metres = distance_to(
        open_vectors(write_csv(tmp_path / "a.csv", lon=[-179.99], lat=[-16])), grid, notify=print
    )
    assert 1500 < float(metres.min()) < 2600


def test_a_file_of_another_place_is_an_error_and_a_partial_one_is_reported(tmp_path):
    with pytest.raises(InputError, match=r"does not overlap.*longitude 20\.000.*longitude 1\.79"):
        distance_to(
            open_vectors(write_shapes(tmp_path / "far.gpkg", [shapely.Point(20, 50)], 4326)), utm_grid()
        )
    corner, notices = write_shapes(tmp_path / "corner.gpkg", [shapely.Point(WEST, NORTH)]), []
    distance_to(open_vectors(corner), utm_grid(20, 20, 1000), notify=notices.append)
    assert notices[0].startswith("75% of the area lies over 10 km outside")


def test_one_of_several_layers_is_chosen_by_name(tmp_path):
    path = tmp_path / "map.gpkg"
    for layer, x in (("rivers", WEST), ("roads", WEST + 1500)):
        write_shapes(path, [shapely.Point(x, NORTH)], layer=layer)
    with pytest.raises(InputError, match="has the layers rivers, roads"):
        open_vectors(path)
    assert distance_to(open_vectors(path, usual_name="roads"), utm_grid())[0, -1] < 30
    assert distance_to(open_vectors(f"{path}#rivers", usual_name="roads"), utm_grid())[0, 0] < 30


def test_bad_vector_files_are_explained(tmp_path):
    write_shapes(tmp_path / "bare.shp", [shapely.Point(WEST, NORTH)]).with_suffix(".prj").unlink()
    (tmp_path / "empty.geojson").write_text('{"type": "FeatureCollection", "features": []}')
    (tmp_path / "metres.geojson").write_text(shapely.to_geojson(shapely.Point(WEST, NORTH)))
    (tmp_path / "cut.geojson").write_text('{"type": "FeatureCollection", "feat')
    findings = {"bare.shp": "no coordinate system", "empty.geojson": "no shapes"}
    for name, finding in (
        findings | {"metres.geojson": "do not fit", "cut.geojson": "cannot be read"}
    ).items():
        with pytest.raises(InputError, match=f"{name}.*{finding}"):
            distance_to(open_vectors(tmp_path / name), utm_grid())


def test_real_roads_and_settlements(shared_data):
    folder = shared_data / "susceptibility" / "solsones_100m"
    grid = raster_grid(folder / "factors" / "altitude.tif")
    expected = read_tif(folder / "derived" / "dist_settlements.tif")
    settlements = open_vectors(folder.parent / "catalonia_1km" / "settlements.gpkg")
    assert np.nanmax(np.abs(distance_to(settlements, grid) - expected)) < 1
    roads, coarse = shared_data / "layer_formats" / "roads_catalonia" / "roads.geojson", grid.zoom_out(25)
    expected = by_shapely(geopandas.read_file(roads).to_crs(25831).geometry, coarse)
    assert_allclose(distance_to(open_vectors(roads), coarse), expected, atol=1)
