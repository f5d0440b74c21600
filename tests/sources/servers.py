"""One loopback server that answers as the outside services do, with simulated data and their limits."""

import json
import re
import threading
import time
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import product
from urllib.parse import parse_qsl, unquote, urlsplit

import numpy as np
import pandas as pd
import xarray as xr
from sources import holdings

SERVICES = "FIRMS OPEN_METEO PLANETARY_COMPUTER EARTH_SEARCH OVERPASS IEM AWRA"
KEY = "0123456789abcdef0123456789abcdef"
DAY = pd.Timedelta(days=1)
FEED_COLUMNS = "latitude longitude bright_ti4 scan track acq_date acq_time satellite confidence version"
FEED_COLUMNS += " bright_ti5 frp daynight"
WEATHER = {
    "wind_speed_10m": ("km/h", 18.0),
    "wind_direction_10m": ("°", 270),
    "wind_gusts_10m": ("km/h", 36.0),
    "temperature_2m": ("°C", 15.0),
    "relative_humidity_2m": ("%", 30),
    "precipitation": ("mm", 0.1),
    "soil_moisture_0_to_7cm": ("m³/m³", 0.2),
    "soil_moisture_3_to_9cm": ("m³/m³", 0.25),
    "runoff": ("undefined", None),
}
STATIONS = {"LELL": (1.45, 41.52), "LEDA": (1.9, 41.7), "LEMD": (-3.57, 40.47)}


def now():
    return pd.Timestamp.now("UTC")


@dataclass
class Request:
    method: str
    path: str
    query: dict
    headers: dict
    body: bytes
    at: float = field(default_factory=time.monotonic)


@dataclass
class Answer:
    body: bytes | str | dict | list = b""
    status: int = 200
    headers: dict = field(default_factory=dict)
    cut_at: float = 1
    """The share of the body that is sent before the connection drops."""


def dropped(answer):
    return Answer(answer.body, answer.status, answer.headers, cut_at=0.5)


def silence(answer):
    time.sleep(1.5)
    return Answer(cut_at=0)


def firms_rows(table):
    """Simulated detections, with `time`, in the columns of FIRMS."""
    times = pd.to_datetime(table["time"], utc=True).dt.floor("min")
    usual = {"bright_ti4": 335.0, "scan": 0.4, "track": 0.4, "confidence": "nominal", "version": "2.0NRT"}
    usual |= {"bright_ti5": 295.0, "frp": 8.0, "daynight": "D", "satellite": "N20"}
    rows = table.assign(**{name: value for name, value in usual.items() if name not in table}, time=times)
    rows = rows.assign(acq_date=times.dt.strftime("%Y-%m-%d"), acq_time=times.dt.hour * 100 + times.dt.minute)
    return rows[["time", *FEED_COLUMNS.split()]].round({"latitude": 5, "longitude": 5})


def elsewhere(first, last):
    """Somewhere on Earth there is always fire."""
    times = pd.date_range(first, last, freq="2h")
    rows = [{"time": time, "satellite": name} for time in times for name in ("N20", "N21")]
    return firms_rows(pd.DataFrame(rows).assign(latitude=-12.0, longitude=25.0))


class Services:
    def __init__(self):
        self.requests, self.faults, self.files = [], [], {}
        self.detections = elsewhere(now() - 45 * DAY, now() - DAY / 12)
        self.feed_clock = None
        self.items, self.page_size = list(holdings.usual_items()), 10
        self.is_sea = lambda west, south: False
        self.tokens, self.token_life = [], pd.Timedelta(minutes=45)
        self.weather = dict(WEATHER)
        self.stations = dict(STATIONS)
        self.server = ThreadingHTTPServer(("127.0.0.1", 0), _handler(self))
        self.server.handle_error = lambda *_: None
        self.url = f"http://127.0.0.1:{self.server.server_port}"
        threading.Thread(target=self.server.serve_forever, args=[0.01], daemon=True).start()

    def environment(self):
        return {f"SCARLINE_{name}_URL": self.url for name in SERVICES.split()}

    def close(self):
        self.server.shutdown()
        self.server.server_close()

    def fail(self, pattern, answer, times=10**6):
        """Give `answer`, or what it makes of the right one, to the next requests whose path matches."""
        self.faults.append([pattern, answer, times])

    def asked(self, pattern=""):
        return [request for request in self.requests if re.search(pattern, request.path)]

    def answer(self, request):
        self.requests.append(request)
        for fault in self.faults:
            if fault[2] and re.search(fault[0], request.path) and request.method != "HEAD":
                fault[2] -= 1
                return fault[1](self._route(request)) if callable(fault[1]) else fault[1]
        return self._route(request)

    def _route(self, request):
        for pattern, serve in {
            r"/data/active_fire/noaa-(2[01])-viirs-c2/csv/"
            r"J([12])_VIIRS_C2_Global_(24h|48h|7d)\.csv": self.feed,
            r"/data/country/([\w-]+)/(\d{4})/\1_\2_(\w+)\.csv": self.yearly,
            r"/api/data_availability/csv/(\w+)/ALL": self.availability,
            r"/api/area/csv/(\w+)/(\w+)/([-\d.,]+)/(\d+)/(\d{4}-\d\d-\d\d)": self.area,
            r"/v1/(forecast|archive)": self.open_meteo,
            r"(/api/stac/v1|/v1)/search": self.search,
            r"/api/sas/v1/token/simulated/files": self.token,
            r"/(files|public)/(.+)": self.file,
            r"/api/interpreter": self.overpass,
            r"/cgi-bin/request/asos\.py": self.asos,
            r"/geojson/network/AZOS\.geojson": self.station_list,
            r"/thredds/ncss/grid/iu04/australian-water-outlook/historical/v1/AWRALv7/"
            r"(?:(qtot)|processed/values/day/(sm_pct))_(\d{4})\.nc": self.awra,
        }.items():
            if match := re.fullmatch(pattern, request.path):
                return serve(request, *match.groups())
        return Answer("<html>Not Found</html>", 404)

    # FIRMS

    def feed(self, request, number, mission, window):
        clock = self.feed_clock or now()
        start = clock.floor("D") - {"24h": 1, "48h": 2, "7d": 7}[window] * DAY
        rows = self.detections[self.detections["time"].between(start, clock)]
        assert int(number) == 19 + int(mission)
        body = rows[rows["satellite"] == f"N{number}"].drop(columns="time").to_csv(index=False)
        request.unchanged = request.headers.get("If-None-Match") == (tag := f'"{hash(body):x}"')
        return Answer(status=304) if request.unchanged else Answer(body, headers={"ETag": tag})

    def sources(self):
        today = now().floor("D")
        return {
            "MODIS_SP": ("2000-11-01", today - 100 * DAY),
            "VIIRS_NOAA20_NRT": (today - 19 * DAY, today),
            "VIIRS_NOAA20_SP": ("2018-04-01", today - 20 * DAY),
            "VIIRS_NOAA21_NRT": ("2024-01-17", today),
            "VIIRS_SNPP_SP": ("2012-01-20", "2026-06-30"),
        }

    def availability(self, request, key):
        if key != KEY:
            return Answer("Invalid MAP_KEY.", 401)
        lines = [
            f"{name},{str(first)[:10]},{str(last)[:10]}" for name, (first, last) in self.sources().items()
        ]
        return Answer("\n".join(["data_id,min_date,max_date", *lines]))

    def area(self, request, key, source, box, days, first):
        west, south, east, north = map(float, box.split(","))
        if key != KEY:
            return Answer("Invalid MAP_KEY.", 400)
        if not 1 <= int(days) <= 5:
            return Answer("Invalid day range. Expects [1..5].", 400)
        if not (-180 <= west < east <= 180 and -90 <= south < north <= 90):
            return Answer("Invalid area coordinate. Expects: [-180..180].", 400)
        rows, satellite = (
            self.detections,
            {"NOAA20": "N20", "NOAA21": "N21", "SNPP": "N"}.get(source.split("_")[1]),
        )
        wanted = pd.date_range(first, periods=int(days)).strftime("%Y-%m-%d")
        rows = rows[
            (rows["satellite"] == (satellite or "Terra"))
            & rows["acq_date"].isin(wanted)
            & rows["acq_date"].between(*(str(day)[:10] for day in self.sources()[source]))
            & rows["longitude"].between(west, east)
            & rows["latitude"].between(south, north)
        ]
        rows = rows.drop(columns="time").assign(
            confidence="n", **{"type": 0} if source.endswith("SP") else {}
        )
        return Answer(rows.to_csv(index=False).rstrip())

    def yearly(self, request, sensor, year, country):
        if country not in ("Australia", "United_States"):
            return Answer("<html>Not Found</html>", 404)
        satellite = {"viirs-snpp": "N", "viirs-jpss1": "N20", "modis": "Terra"}[sensor]
        rows = self.detections[self.detections["acq_date"].str.startswith(year)]
        return Answer(
            rows[rows["satellite"] == satellite].drop(columns="time").assign(type=0).to_csv(index=False)
        )

    # Open-Meteo

    def open_meteo(self, request, kind):
        query, today = request.query, now().floor("D").tz_localize(None)
        latitudes, longitudes = (
            np.array(query[name].split(","), float) for name in ("latitude", "longitude")
        )
        first, last, names = (
            pd.Timestamp(query["start_date"]),
            pd.Timestamp(query["end_date"]),
            query["hourly"].split(","),
        )
        earliest, latest = (
            (today - 92 * DAY, today + 15 * DAY) if kind == "forecast" else (pd.Timestamp("1940"), today)
        )
        foreign = "soil_moisture_0_to_7cm" if kind == "forecast" else "soil_moisture_3_to_9cm"
        if len(latitudes) > 1000 or abs(longitudes).max() > 180 or not earliest <= first <= last <= latest:
            return Answer({"error": True, "reason": "A parameter is out of allowed range"}, 400)
        if not set(names) <= self.weather.keys() - {foreign}:
            return Answer({"error": True, "reason": "Cannot initialize variable"}, 400)
        request.cost = len(latitudes) * max(1, len(names) / 10 * max(1, ((last - first).days + 1) / 14))
        if sum(getattr(each, "cost", 0) for each in self.requests if each.at > request.at - 60) > 600:
            return Answer({"error": True, "reason": "Minutely API request limit exceeded."}, 429)
        times = (
            pd.date_range(first, last + DAY, freq="h", inclusive="left").strftime("%Y-%m-%dT%H:%M").tolist()
        )
        stored = {name: self.weather[name] for name in names}
        if query.get("wind_speed_unit") == "ms":
            stored |= {
                name: ("m/s", value and value / 3.6)
                for name, (unit, value) in stored.items()
                if unit == "km/h"
            }
        points = [
            {"latitude": round(latitude, 1), "longitude": round(longitude, 1), "utc_offset_seconds": 0}
            | ({"location_id": number} if number else {})
            | {"hourly_units": {"time": "iso8601"} | {name: unit for name, (unit, _) in stored.items()}}
            | {
                "hourly": {"time": times}
                | {name: [value] * len(times) for name, (_, value) in stored.items()}
            }
            for number, (latitude, longitude) in enumerate(zip(latitudes, longitudes, strict=True))
        ]
        return Answer(points if len(points) > 1 else points[0])

    # STAC

    def search(self, request, root):
        query = json.loads(request.body)
        (collection,), (west, south, east, north) = query["collections"], query["bbox"]
        if not (-180 <= west <= east <= 180 and query["limit"] <= 1000):
            return Answer({"code": "BadRequest", "description": "Invalid search"}, 400)
        items = [item for item in self.items if item["collection"] == collection]
        if "dem" in collection:
            corners = product(
                range(int(west // 1), int(east // 1) + 1), range(int(south // 1), int(north // 1) + 1)
            )
            items = [
                holdings.dem_tile(collection, *at) for at in corners if at[0] < 180 and not self.is_sea(*at)
            ]
        first, last = query.get("datetime", "0/9").split("/")
        items = [
            item
            for item in items
            if (facts := item["properties"]).get("start_datetime", facts["datetime"]) <= last
            and facts.get("end_datetime", facts["datetime"]) >= first
            and item["bbox"][0] <= east
            and west <= item["bbox"][2]
            and item["bbox"][1] <= north
            and south <= item["bbox"][3]
        ]
        start, is_earth_search = query.get("token", 0), root == "/v1"
        stop = start + min(query["limit"], self.page_size)
        page = [self._linked(item, is_earth_search) for item in items[start:stop]]
        host = "earth-search.aws.element84.com" if is_earth_search else "planetarycomputer.microsoft.com"
        link = {
            "rel": "next",
            "method": "POST",
            "href": f"https://{host}{root}/search",
            "body": query | {"token": stop},
        }
        has_next = bool(page) if is_earth_search else stop < len(items)
        return Answer({"type": "FeatureCollection", "features": page, "links": [link] * has_next})

    def _linked(self, item, is_public):
        assets = {}
        for asset, raster in item["assets"].items():
            self.files[name := f"{item['collection']}/{item['id']}/{asset}.tif"] = raster
            place = "s3://simulated/public" if is_public else "https://simulated.blob.core.windows.net/files"
            assets[asset] = {"href": f"{place}/{name}"}
            if is_public and asset in ("nir08", "swir22"):
                assets[asset]["raster:bands"] = [{"scale": 0.0001, "offset": -0.1, "nodata": 0}]
        return item | {"assets": assets}

    def token(self, request):
        self.tokens.append(f"secret{len(self.asked('/token/'))}")
        expiry = f"{now() + self.token_life:%Y-%m-%dT%H:%M:%SZ}"
        return Answer({"msft:expiry": expiry, "token": f"sp=rl&se={expiry}&sig={self.tokens[-1]}"})

    def file(self, request, container, name):
        if container == "files" and request.query.get("sig") not in self.tokens:
            return Answer("<Error><Code>AuthenticationFailed</Code></Error>", 403)
        content = self.files[name].content()
        if span := re.fullmatch(r"bytes=(\d+)-(\d+)", request.headers.get("Range", "")):
            first, last = int(span[1]), min(int(span[2]), len(content) - 1)
            request.bytes = last + 1 - first
            return Answer(
                content[first : last + 1], 206, {"Content-Range": f"bytes {first}-{last}/{len(content)}"}
            )
        return Answer(content, headers={"Accept-Ranges": "bytes"})

    # Overpass

    def overpass(self, request):
        if "scarline" not in request.headers.get("User-Agent", ""):
            return Answer("<html>Not Acceptable</html>", 406)
        query = dict(parse_qsl(request.body.decode()))["data"]
        part = r'(way|nwr)\[(highway|place)~"\^\([a-z|]+\)\$"\]\(([-\d.,]+)\);'
        if not re.fullmatch(rf"\[out:json\]\[timeout:\d+\];({part}|\(({part})+\);)out (geom|center);", query):
            return Answer("<html><p>Error: line 1: parse error</p></html>", 400)
        x, y = holdings.LONGITUDE, holdings.LATITUDE
        line = [
            {"lat": y - 0.3, "lon": x + 0.01},
            {"lat": y, "lon": x + 0.01},
            {"lat": y + 0.3, "lon": x + 0.01},
        ]
        known = [
            {"type": "way", "id": 1, "geometry": line, "tags": {"highway": "primary", "ref": "C-25"}},
            {
                "type": "node",
                "id": 1,
                "lat": y,
                "lon": x + 0.02,
                "tags": {"place": "village", "name": "Súria"},
            },
            {"type": "way", "id": 2, "center": {"lat": y + 0.02, "lon": x}, "tags": {"place": "hamlet"}},
        ]
        elements = []
        for _, tag, box in re.findall(part, query):
            south, west, north, east = map(float, box.split(","))
            if not (-90 <= south < north <= 90 and -180 <= west < east <= 180):
                return Answer("<html><p>Error: static error: bad bounding box</p></html>", 400)
            for each in known:
                nodes = each.get("geometry") or [each.get("center", each)]
                if tag in each["tags"] and any(
                    south <= n["lat"] <= north and west <= n["lon"] <= east for n in nodes
                ):
                    elements.append(each)
        return Answer({"version": 0.6, "elements": elements})

    # IEM

    def station_list(self, request):
        features = [
            {
                "type": "Feature",
                "id": name,
                "properties": {"sid": name, "archive_begin": "1973-01-01", "archive_end": None},
                "geometry": {"type": "Point", "coordinates": place},
            }
            for name, place in self.stations.items()
        ]
        return Answer({"type": "FeatureCollection", "features": features})

    def asos(self, request):
        earlier = [each for each in self.asked("asos") if each is not request]
        if earlier and request.at - earlier[-1].at < 1:
            request.refused = True
            return Answer("Too many requests from your IP address, slow down.", 429)
        query = request.query
        assert (query["tz"], query["format"], query["latlon"]) == ("UTC", "onlycomma", "yes")
        times = pd.date_range(query["sts"], query["ets"], freq="h", inclusive="left").strftime(
            "%Y-%m-%d %H:%M"
        )
        values = {
            "tmpc": "20.00",
            "relh": "40.00",
            "sknt": "10.00",
            "drct": "90.00",
            "gust": "M",
            "p01m": "0.00",
        }
        names = [name for name in query["data"].split(",") if name in values]
        lines = [
            ",".join([station, time, *map(str, self.stations[station]), *map(values.get, names)])
            for station in query["station"].split(",")
            if station in self.stations
            for time in times
        ]
        return Answer("\n".join([",".join(["station,valid,lon,lat", *names]), *lines, ""]))

    # AWRA-L

    def awra(self, request, runoff, moisture, year):
        query, name = request.query, runoff or moisture
        assert query["var"] == name
        latitudes, longitudes = np.arange(-10, -44.01, -0.05), np.arange(112, 154.01, 0.05)
        latitudes = latitudes[(latitudes >= float(query["south"])) & (latitudes <= float(query["north"]))]
        longitudes = longitudes[(longitudes >= float(query["west"])) & (longitudes <= float(query["east"]))]
        days = pd.date_range(year, f"{year}-12-31")
        days = days[(days >= query["time_start"][:10]) & (days <= query["time_end"][:10])]
        if not (len(days) and len(latitudes) and len(longitudes)):
            return Answer("Requested subset does not intersect the grid", 400)
        value, units = (1.5, "mm") if runoff else (0.3, "fraction_of_fullness")
        values = np.full((len(days), len(latitudes), len(longitudes)), value, np.float32)
        axes = {"time": days, "latitude": latitudes, "longitude": longitudes}
        dataset = xr.Dataset({name: (list(axes), values, {"units": units})}, axes)
        encoding = {"time": {"units": "days since 1900-01-01", "dtype": "int32"}, name: {"_FillValue": -999}}
        return Answer(bytes(dataset.to_netcdf(engine="scipy", encoding=encoding)))


def _handler(services):
    class Handler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"
        disable_nagle_algorithm = True

        def serve(self):
            address, body = urlsplit(self.path), self.rfile.read(int(self.headers.get("Content-Length", 0)))
            query = {}
            for name, value in parse_qsl(address.query):
                query[name] = f"{query[name]},{value}" if name in query else value
            answer = services.answer(
                Request(self.command, unquote(address.path), query, dict(self.headers), body)
            )
            content = json.dumps(answer.body) if isinstance(answer.body, dict | list) else answer.body
            content = content.encode() if isinstance(content, str) else content
            self.close_connection = answer.cut_at < 1
            if answer.cut_at:
                self.send_response(answer.status)
                for name, value in ({"Content-Length": len(content)} | answer.headers).items():
                    self.send_header(name, value)
                self.end_headers()
                if self.command != "HEAD":
                    self.wfile.write(content[: int(len(content) * answer.cut_at)])

        do_GET = do_POST = do_HEAD = serve

        def log_message(self, *arguments):
            pass

    return Handler
