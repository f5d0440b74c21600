"""Files past the limits are refused without being loaded, and damaged ones never crash a reader."""

import gzip
import io
import subprocess
import sys
import zipfile

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from hypothesis import given, settings
from hypothesis import strategies as st
from pandas.testing import assert_frame_equal
from simulated import small_fire

from scarline import InputError, layers, read_detections

HEADER, ROW = b"latitude,longitude,acq_date,acq_time,temp_c\n", b"1,1,2024-01-01,1,1\n"
WIDE = HEADER[:-1] + b"".join(b",c%d" % n for n in range(3000)) + b"\n"
BOMBS = {
    "rows.csv.gz": (HEADER, b"\n" * 10**6, 40, "over 20,000,000 rows"),
    "wide.csv.gz": (WIDE, ROW * 10**5, 20, "over 400,000,000 values"),
    "line.csv.gz": (HEADER + ROW, b"," * 10**6, 40, "line of over 4 MB"),
    "objects.json.gz": (b"[", b"{}," * 10**6, 25, "objects and lists"),
}
CAPPED = """
import resource, sys
from scarline import InputError, read_detections
from scarline.layers import read_weather
used = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (used + 200 * 2**20,) * 2)
for path in sys.argv[1:]:
    for read in [read_detections, read_weather][: 1 + (".csv" in path)]:
        try:
            read(path)
        except InputError as error:
            print(error)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces a cap on memory")
def test_bombs_are_refused_under_a_memory_cap(tmp_path):
    for name, (head, block, repeats, _) in BOMBS.items():
        (tmp_path / name).write_bytes(gzip.compress(head) + gzip.compress(block) * repeats)
    result = subprocess.run(
        [sys.executable, "-c", CAPPED, *BOMBS], cwd=tmp_path, capture_output=True, text=True
    )
    messages = result.stdout.splitlines()
    assert (len(messages), result.stderr) == (7, "")
    assert all(BOMBS[message.split()[0]][-1] in message for message in messages)


def zipped(name, content):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr(name, content)
    return packed.getvalue()


def test_deep_nesting_is_refused(tmp_path):
    content = zipped("a.csv", HEADER + ROW)
    for _ in range(3):
        content = zipped("a.zip", content)
    (tmp_path / "deep.zip").write_bytes(content)
    with pytest.raises(InputError, match="more than 3 deep"):
        read_detections(tmp_path / "deep.zip")
    (tmp_path / "deep.json").write_text('{"utc_offset_seconds": 0, "a":' + "[" * 10**5)
    for read in (read_detections, layers.read_weather):
        with pytest.raises(InputError, match=r"deep\.json"):
            read(tmp_path / "deep.json")


def test_a_workbook_of_stations_that_unpacks_past_the_limit_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr("scarline.limits.MAX_BYTES", 10_000)
    (tmp_path / "stations.xlsx").write_bytes(zipped("xl/sheet.xml", " " * 20_000))
    with pytest.raises(InputError, match="unpacked"):
        layers.read_weather(tmp_path / "stations.xlsx")


def test_utf_16_is_named_as_the_cause(tmp_path):
    small_fire().to_csv(tmp_path / "fires.csv", encoding="utf-16", index=False)
    with pytest.raises(InputError, match="not UTF-8"):
        read_detections(tmp_path / "fires.csv")


def test_a_cut_classic_netcdf_is_not_read_as_calm(tmp_path):
    axes = {"lat": np.arange(40.0), "lon": np.arange(40.0)}
    path = tmp_path / "wind.nc"
    xr.Dataset(coords=axes).assign(u10=(list(axes), np.ones((40, 40)))).to_netcdf(
        path, format="NETCDF3_CLASSIC"
    )
    path.write_bytes(path.read_bytes()[:-3000])
    for read in (layers.read_weather, layers.raster_grid):
        with pytest.raises(InputError, match="cut short"):
            read(path)


@pytest.fixture(scope="module")
def samples(tmp_path_factory):
    folder, rows = tmp_path_factory.mktemp("samples"), small_fire().head(6).assign(temp_c=20.5)
    for name in ("a.csv", "a.csv.gz", "a.csv.zip"):
        rows.to_csv(folder / name, index=False)
    rows.to_json(folder / "a.json", orient="records")
    rows.to_excel(folder / "a.xlsx", index=False)
    grid = layers.area_grid((121.9, -31.1, 122.1, -30.9), 2000)
    layers.on_grid(np.ones(grid.shape.yx, np.float32), grid).rio.to_raster(folder / "a.tif")
    readers = {path.name: [read_detections, layers.read_weather] for path in folder.iterdir()}
    return folder, readers | {"a.tif": [lambda path: layers.read_dem(path, grid)]}


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", ["a.csv", "a.csv.gz", "a.csv.zip", "a.json", "a.xlsx", "a.tif"])
@settings(max_examples=30)
@given(
    st.floats(0, 1),
    st.integers(0, 9),
    st.binary(max_size=4) | st.text('",;\n-e.0', max_size=4).map(str.encode),
)
def test_a_damaged_file_is_read_or_refused_by_name(samples, name, share, lost, added):
    folder, readers = samples
    whole = (folder / name).read_bytes()
    at, path = round(share * len(whole)), folder / f"damaged-{name}"
    path.write_bytes(whole[:at] + added + (whole[at + lost :] if lost < 8 else b""))
    for read in readers[name]:
        try:
            read(path)
        except InputError as error:
            assert path.name in str(error)


@given(st.randoms(), st.sampled_from(",;\t|"), st.sampled_from(["\n", "\r\n", "\r"]), st.booleans())
def test_order_repeats_and_layout_do_not_change_the_table(samples, random, separator, line_end, shouted):
    rows, path = small_fire().head(40), samples[0] / "resaved.csv"
    order = [*range(40), *random.choices(range(40), k=9)]
    random.shuffle(order)
    resaved = rows.iloc[order][random.sample(list(rows), len(rows.columns))]
    resaved = resaved.rename(columns=str.upper) if shouted else resaved
    decimal = "," if separator == ";" else "."
    resaved.to_csv(path, sep=separator, decimal=decimal, lineterminator=line_end, index=False)
    assert_frame_equal(read_detections(path), read_detections(pd.DataFrame(rows)))
