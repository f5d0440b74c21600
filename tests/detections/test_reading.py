import gzip
import json
import zipfile

import geopandas as gpd
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pandas.testing import assert_frame_equal

from scarline import InputError, read_detections

CSV = """latitude,longitude,bright_ti4,scan,track,acq_date,acq_time,satellite,confidence,frp
38.12805,23.52583,309.72,0.49,0.4,2024-08-12,45,N20,n,1.16
38.37605,24.06305,304.06,0.47,0.4,2024-08-13,130,N,l,0.69
38.3727,24.06118,367,0.5,0.49,2024-08-13,1205,N21,h,1250.5
"""
HEADER, *ROWS = CSV.splitlines()


@pytest.fixture
def read(tmp_path):
    def read_text(text, name="fires.csv", **options):
        (tmp_path / name).write_text(text, encoding="utf-8", newline="")
        return read_detections(tmp_path / name, **options)

    return read_text


def test_a_firms_file_is_read_as_written(read):
    table = read(CSV)
    assert list(table["time"].dt.strftime("%d %H:%M %Z")) == ["12 00:45 UTC", "13 01:30 UTC", "13 12:05 UTC"]
    assert list(table["latitude"]) == [38.12805, 38.37605, 38.3727]
    assert list(table["satellite"]) == ["NOAA-20", "S-NPP", "NOAA-21"]
    assert list(table["confidence"]) == ["nominal", "low", "high"]
    assert table["frp"].iloc[-1] == 1250.5


def dates(first, second):
    return CSV.replace("2024-08-12", first).replace("2024-08-13", second)


RESAVED = {
    "semicolons and decimal commas": CSV.replace(",", ";").replace(".", ","),
    "tabs": CSV.replace(",", "\t"),
    "byte-order mark and Windows line ends": "\ufeff" + CSV.replace("\n", "\r\n"),
    "title and empty rows": "Fires, August\n\n" + "\n\n".join([HEADER, *ROWS]) + "\n,,,,,,,,,\n",
    "header in words": CSV.replace(HEADER, HEADER.replace("_", " ").title()),
    "header repeated": "\n".join([HEADER, ROWS[0], HEADER, *ROWS[1:]]),
    "day first": dates("12/08/2024", "13/08/2024"),
    "month first": dates("8/12/24", "8/13/24"),
    "month names": dates("12 Aug 2024", "13-Aug-24"),
    "spreadsheet serials": dates("45516", "45517"),
    "clock with colons": CSV.replace(",45,", ",00:45,")
    .replace(",130,", ",1:30:00,")
    .replace("1205", "12:05 PM"),
    "dates as local midnight": dates("2024-08-12T00:00:00+02:00", "2024-08-13T00:00:00+02:00"),
    "thousands separator": CSV.replace("1250.5", '"1,250.5"'),
}


@pytest.mark.parametrize("form", RESAVED)
def test_a_resaved_file_equals_the_clean_one(read, form):
    assert_frame_equal(read(RESAVED[form]), read(CSV))


@pytest.mark.parametrize(
    "name", ["f.csv.gz", "f.zip", "f.xlsx", "f.json", "f.geojson", "f.gpkg", "f.shp", "f.kmz"]
)
def test_every_container_gives_the_same_table(read, tmp_path, name):
    clean, path = read(CSV), tmp_path / name
    frame = pd.read_csv(tmp_path / "fires.csv")
    layer = gpd.GeoDataFrame(
        frame.iloc[:, 2:], geometry=gpd.points_from_xy(frame.longitude, frame.latitude), crs=4326
    )
    if name == "f.csv.gz":
        path.write_bytes(gzip.compress(CSV.encode()))
    elif name == "f.zip":
        with zipfile.ZipFile(path, "w") as archive:
            archive.writestr("Readme.txt", "An invalid value is an error.")
            archive.writestr("data/fires.csv", CSV)
    elif name == "f.xlsx":
        with pd.ExcelWriter(path) as book:
            pd.DataFrame({"note": ["by hand"]}).to_excel(book, sheet_name="About")
            typed = frame.assign(acq_date=pd.to_datetime(frame["acq_date"]))
            typed.to_excel(book, sheet_name="Fires", startrow=2, startcol=1, index=False)
    elif name == "f.json":
        path.write_text(json.dumps({"count": 3, "fires": frame.to_dict("records")}))
    elif name == "f.kmz":
        layer.to_file(tmp_path / "doc.kml", driver="KML")
        with zipfile.ZipFile(path, "w") as archive:
            archive.write(tmp_path / "doc.kml", "doc.kml")
    else:
        layer.to_crs(4326 if name == "f.geojson" else 32634).to_file(path)
    assert_frame_equal(read_detections(path), clean, atol=1e-7, rtol=0)


def test_kml_fields_are_found_in_the_description(read):
    fields = "<b>Detection Time: </b> 2024-08-12 00:45 UTC<br/><b>Sensor: </b> Suomi NPP VIIRS<br/>"
    fields += "<b>FRP: </b> 3.5 MW"
    table = read(
        f'<kml xmlns="http://www.opengis.net/kml/2.2"><Document><Placemark><description><![CDATA[{fields}]]>'
        "</description><Point><coordinates>23.5,38.1</coordinates></Point></Placemark></Document></kml>",
        "fires.kml",
    )
    assert table.iloc[0, :5].tolist() == [pd.Timestamp("2024-08-12T00:45Z"), 38.1, 23.5, "S-NPP", 3.5]


BAD = {
    dates("24-08-12", "24-08-13"): "begin or end with the year",
    "Invalid MAP_KEY.": "error message.*Invalid MAP_KEY",
    "": "is empty",
    "a,b\n1,2\n": "no latitude and longitude.*--column",
    dates("05/08/2024", "06/08/2024"): "line 2.*day first or month first",
    dates("13/08/2024", "08/14/2024"): "mixes",
    dates("2024-08-12", "soon"): "line 3.*'soon', not a date",
    CSV.replace("1205", "2561"): "line 4.*not a time of day",
    CSV.replace("38.3727", "138.3727").replace("24.06118", "124.1"): "line 4.*impossible.*decimal degrees",
    CSV.replace("38.3727", "north"): "line 4.*latitude is 'north'",
    CSV.replace("38.", "-120."): "swapped",
    CSV.replace("38.", "-71."): "Antarctica.*swapped",
    CSV.replace("acq_time", "when"): "no column for the time of day",
    CSV.replace(".", ","): "decimal commas",
    CSV[: CSV.index("05,N21")]: "line 4.*cut off",
}


@pytest.mark.parametrize("text", BAD, ids=BAD.values())
def test_bad_input_names_the_file_and_the_cause(read, text):
    with pytest.raises(InputError, match=f"fires.csv.*{BAD[text]}"):
        read(text)


def test_options_settle_unknown_columns_and_ambiguous_dates(read):
    text = dates("05/08/2024", "06/08/2024").replace("latitude", "Breite")
    table = read(text, columns={"latitude": "breite"}, date_order="day-first")
    assert table["time"].iloc[0] == pd.Timestamp("2024-08-05T00:45Z")


def test_a_zone_in_the_timestamp_is_respected(read):
    table = read("lat,lon,datetime\n38,23,2024-08-12T03:45+03:00\n38,24,2024-08-12 00:45\n")
    assert list(table["time"]) == [pd.Timestamp("2024-08-12T00:45Z")] * 2


def test_dropped_rows_are_counted_by_reason(read):
    rows = ["1,1,N,0", "1,1,N,0", "2,2,GOES-19,0", "3,3,N,2", ",4,N,0", "5,200,Aqua,"]
    table = read("lat,lon,satellite,type,datetime\n" + "".join(f"{row},2024-08-12 12:10\n" for row in rows))
    assert list(table["longitude"]) == [1, -160]
    assert table.attrs["dropped"] == {
        "duplicate": 1,
        "geostationary": 1,
        "fixed_source": 1,
        "no_position_or_time": 1,
    }


def test_its_own_table_and_a_geodataframe_can_be_read_again(read):
    table = read(CSV)
    layer = gpd.GeoDataFrame(table, geometry=gpd.points_from_xy(table.longitude, table.latitude), crs=4326)
    assert_frame_equal(read_detections(table), table)
    assert_frame_equal(read_detections(layer.drop(columns=["latitude", "longitude"]).to_crs(3857)), table)


def test_an_archive_that_unpacks_past_the_limit_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr("scarline.limits.MAX_BYTES", 10_000)
    (tmp_path / "f.csv.gz").write_bytes(gzip.compress((CSV * 200).encode()))
    with pytest.raises(InputError, match="unpacked"):
        read_detections(tmp_path / "f.csv.gz")


def test_a_dot_marks_thousands_among_decimal_commas(read):
    assert read("lat;lon;datetime;frp\n38,5;23,5;2024-08-12 12:10;1.234\n")["frp"][0] == 1234


def test_a_folder_is_read_with_its_subfolders(tmp_path):
    (tmp_path / "download").mkdir()
    (tmp_path / "old.csv").write_text(f"{HEADER}\n{ROWS[0]}\n")
    (tmp_path / "download/new.csv").write_text(f"{HEADER}\n{ROWS[1]}\n")
    assert len(read_detections(tmp_path)) == 2


def test_a_truncated_download_is_refused(tmp_path):
    (tmp_path / "f.csv.gz").write_bytes(gzip.compress(CSV.encode())[:-20])
    with pytest.raises(InputError, match=r"Cannot read .*f\.csv\.gz"):
        read_detections(tmp_path / "f.csv.gz")


@given(
    st.lists(st.integers(0, 1439), min_size=1, unique=True),
    st.sampled_from(["{}{:02}", "{:02}{:02}", "{}:{:02}"]),
)
def test_every_minute_of_the_day_survives_its_spelling(minutes, spelling):
    clock = [spelling.format(*divmod(minute, 60)) for minute in minutes]
    times = read_detections(pd.DataFrame({"lat": 1, "lon": 2, "acq_date": "2024-03-01", "acq_time": clock}))[
        "time"
    ]
    assert list(times.dt.hour * 60 + times.dt.minute) == sorted(minutes)


def test_every_real_format_is_read_or_explained(shared_data):
    explained = {
        "README.md": "no latitude",
        "api_data_availability.txt": "no latitude",
        "api_error_invalid_call.txt": "error message",
        "network_link_only.kml": "network link",
    }
    for path in sorted((shared_data / "detection_formats").iterdir()):
        if path.name in explained:
            with pytest.raises(InputError, match=explained[path.name]):
                read_detections(path)
            continue
        table = read_detections(path)
        assert len(table) or path.name == "api_header_only.csv"
        assert not table["satellite"].isin(["VIIRS", "MODIS"]).any(), path.name
        if path.suffix in (".csv", ".txt"):
            assert table.attrs["read"] == len(pd.read_csv(path))


@pytest.mark.parametrize(
    ("name", "rows"), [("vietnam_2019", 7648), ("ecuador_2023", 2402), ("north_california_2017", 6077)]
)
def test_real_archives_give_the_rows_that_their_publishers_count(shared_data, name, rows):
    table = read_detections(shared_data / "detections" / name)
    assert table.attrs["read"] == rows
    assert np.isfinite(table["frp"]).mean() > 0.9


def test_a_path_that_gdal_would_take_for_another_file_is_refused(tmp_path):
    layer = gpd.GeoDataFrame(
        {"time": ["2024-08-12T00:45Z"]}, geometry=gpd.points_from_xy([23], [38]), crs=4326
    )
    layer.to_file(tmp_path / "fires.gpkg")
    with pytest.raises(InputError, match="has a ! in its path"):
        read_detections((tmp_path / "fires.gpkg").rename(tmp_path / "new!fires.gpkg"))
