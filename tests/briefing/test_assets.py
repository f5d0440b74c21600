import json
import shutil

import geopandas as gpd
import numpy as np
import pandas as pd
import pytest
import rasterio
import shapely
from command import run
from rasterio.features import geometry_mask
from simulated import GEOD, disc, points, small_fire

import scarline


def place(east_m, north_m, latitude=-31.0, longitude=122.0):
    row = points(east_m, north_m, "2024", latitude, longitude).iloc[0]
    return row["longitude"], row["latitude"]


def some_assets(**origin):
    """In metres around the simulated fire."""
    crs = "+proj=aeqd +lat_0={latitude} +lon_0={longitude} +datum=WGS84".format(**origin)
    shapes = {
        "Farm": shapely.Point(4400, -2300),
        "Power line": shapely.LineString([(5500, -90_000), (5600, 90_000)]),
        "Shire": shapely.box(-80_000, -80_000, 80_000, 80_000),
        "Far town": shapely.Point(0, 300_000),
    }
    return gpd.GeoDataFrame({"NAME": list(shapes)}, geometry=list(shapes.values()), crs=crs)


@pytest.mark.parametrize(
    "origin", [{"latitude": -31, "longitude": 122}, {"latitude": 66, "longitude": 179.97}]
)
def test_assets_get_the_highest_cell_that_they_touch_and_their_true_distance(tmp_path, origin):
    assets, rows = some_assets(**origin), small_fire(**origin)
    assets.to_file(tmp_path / "assets.gpkg")
    outlook = scarline.forecast(rows, assets=tmp_path / "assets.gpkg")
    outlook.save(tmp_path / "out")
    summary = json.loads((tmp_path / "out/summary.json").read_text())
    rated = {asset["name"]: asset for asset in summary["assets"]}
    seen = gpd.GeoSeries.from_xy(rows["longitude"], rows["latitude"], crs=4326).to_crs(assets.crs)
    with rasterio.open(tmp_path / "out" / summary["fires"][0]["raster"]) as raster:
        for name, shape, drawn in zip(
            assets["NAME"], assets.geometry, assets.to_crs(raster.crs).geometry, strict=True
        ):
            touched = geometry_mask([drawn], raster.shape, raster.transform, all_touched=True, invert=True)
            assert rated[name]["probability"] == pytest.approx(
                raster.read(1)[touched].max(initial=0), abs=1e-4
            )
            assert rated[name]["distance_km"] == pytest.approx(
                seen.distance(shape).min() / 1e3, rel=0.01, abs=0.02
            )
    assert rated["Farm"]["probability"] > 0.05
    assert list(rated)[::3] == ["Shire", "Far town"]
    assert rated["Far town"]["fire_id"] is None
    assert len(gpd.read_file(tmp_path / "out/forecast.gpkg", layer="asset_points")) == 2


def test_files_that_people_zip_or_draw_are_read_whole(tmp_path):
    (tmp_path / "in/roads").mkdir(parents=True)
    some_assets(latitude=-31, longitude=122).iloc[[1]].to_file(tmp_path / "in/roads/lines.shp")
    shutil.make_archive(tmp_path / "roads", "zip", tmp_path / "in")
    mark = "<Placemark><name>{}</name><Point><coordinates>122,-31</coordinates></Point></Placemark>"
    folders = "".join(f"<Folder><name>Schools #1</name>{mark.format(name)}</Folder>" for name in "AB")
    kml = f'<kml xmlns="http://www.opengis.net/kml/2.2"><Document>{folders}</Document></kml>'
    (tmp_path / "drawn.kml").write_text(kml)
    outlook = scarline.forecast(small_fire(), assets=[tmp_path / "roads.zip", tmp_path / "drawn.kml"])
    assert sorted(outlook.assets["name"]) == ["A", "B", "Power line"]


def test_a_fire_just_outside_the_box_still_threatens_what_is_inside():
    towns = pd.DataFrame({"name": ["In", "Out"], "lat": 40.0, "lon": [0.04, 2.01]})
    rows = [disc(3000, "2024-08-30T01:50Z"), disc(800, "2024-08-30T01:50Z", longitude=2)]
    everywhere, boxed = (
        scarline.forecast(rows, assets=towns, bbox=box) for box in (None, (0.038, 39, 1.9, 41))
    )
    rated = {asset["name"]: asset["probability"] for asset in boxed.summary()["assets"]}
    assert rated == {"In": everywhere.assets.set_index("name")["probability"]["In"], "Out": None}
    assert len(boxed.fires) == 1


@pytest.mark.parametrize(
    ("columns", "names"),
    [
        ({"state": "WA", "place": ["Alpha", "Beta"]}, {"Alpha", "Beta"}),
        ({"county_name": "Fresno", "facility": ["School", "Clinic"]}, {"School", "Clinic"}),
        ({"owner": "Grid", "tower_no": [17, 18]}, {"17", "18"}),
    ],
)
def test_assets_are_named_by_what_tells_them_apart(columns, names):
    assets = pd.DataFrame(columns).assign(lat=[-31.02, -31.03], lon=122.045)
    assert {
        threat.name for threat in scarline.forecast(small_fire(), assets=assets).fires[0].threats
    } == names


def test_a_small_fire_at_a_town_ranks_above_a_large_one_in_the_bush():
    rows = [disc(3000, "2024-08-30T01:50Z"), disc(800, "2024-08-30T01:50Z", longitude=1)]
    town = pd.DataFrame({"name": ["Town"], "lat": [40.0], "lon": [1.0]})
    assert [round(fire.longitude) for fire in scarline.forecast(rows).fires] == [0, 1]
    first, second = scarline.forecast(rows, assets=town).fires
    assert (round(first.longitude), first.threats[0].name, second.threats) == (1, "Town", [])


@pytest.mark.parametrize(
    "text",
    [
        "name,latitude,longitude\nCañada,{y},{x}\n",
        "\ufeffOur towns\n\nNOMBRE;Lat;LON\n\nCañada;{comma_y};{comma_x}\n;;\n",
        "WKT,name\nPOINT ({x} {y}),Cañada\n",
        "id\tX\tY\tsite_name\n7\t{x}\t{y}\tCañada\n",
    ],
)
def test_a_table_of_assets_is_read_as_people_save_it(tmp_path, text):
    x, y = place(4400, -2300)
    written = text.format(x=x, y=y, comma_x=str(x).replace(".", ","), comma_y=str(y).replace(".", ","))
    (tmp_path / "towns.csv").write_text(written, encoding="utf-8")
    (asset,) = scarline.forecast(small_fire(), assets=tmp_path / "towns.csv").summary()["assets"]
    assert asset["name"] == "Cañada"
    assert GEOD.inv(x, y, asset["longitude"], asset["latitude"])[2] < 2


@pytest.mark.parametrize(
    ("name", "text", "words"),
    [
        ("a.csv", "name,where\nA,B\n", "latitude and longitude"),
        ("a.csv", "name,lat,lon\nA,122,-31\n", "line 2"),
        ("a.csv", "name,x,y\nA,400000,6570000\n", "not in degrees"),
        ("a.csv", "name,lat,lon\nA,,\n", "No row"),
        ("a.csv", "name,lat,lon\nA,31,122\n", "minus sign"),
        ("a.geojson", '{"type": "Feat', "cannot be read"),
        ("a.geojson", '{"type": "Point", "coordinates": [400000, 6570000]}', "does not fit"),
    ],
)
def test_bad_assets_are_refused_by_name(tmp_path, name, text, words):
    (tmp_path / name).write_text(text)
    with pytest.raises(scarline.InputError, match=f"{name}.*{words}|{words}.*{name}"):
        scarline.forecast(small_fire(), assets=tmp_path / name)


def test_an_asset_without_a_position_is_named_and_no_fire_leaves_no_distance(tmp_path):
    towns = pd.DataFrame({"name": ["Here", "Lost"], "lat": [-31, np.nan], "lon": [122, np.nan]})
    outlook = scarline.forecast(small_fire(), as_of="2024-06-01", assets=towns)
    outlook.save(tmp_path)
    assert any("Lost" in notice.message for notice in outlook.notices)
    assert [(a["name"], a["probability"], a["distance_km"]) for a in outlook.summary()["assets"]] == [
        ("Here", 0, None)
    ]


def test_names_stay_text_and_a_low_figure_is_never_called_safe(tmp_path):
    x, y = place(4400, -2300)
    names = ["<script>alert(1)</script>", "=1+1", "Far"]
    pd.DataFrame({"name": names, "lat": [y, y, 0], "lon": x}).to_csv(tmp_path / "towns.csv")
    small_fire().to_csv(tmp_path / "fires.csv")
    out = tmp_path / "out"
    result = run("forecast", tmp_path / "fires.csv", "--assets", tmp_path / "towns.csv", "--out", out)
    assert "does not mean safe" in result.stdout
    for page in (out / "index.html", *out.glob("sheets/*")):
        text = page.read_text()
        assert "<script>alert" not in text
        assert "&lt;script&gt;alert" in text
        assert "rated below 1%" in text
    assert "under 1%" in (out / "index.html").read_text()
    assert "&lt;script&gt;alert" in gpd.read_file(out / "forecast.kml").filter(regex="(?i)descr").iloc[-1, 0]
    assert pd.read_csv(out / "assets.csv")["name"].tolist() == [names[0], "'=1+1", "Far"]
