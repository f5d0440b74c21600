"""Search the STAC catalogues, and turn their items' links into ones that can be read."""

import json
import os
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import pandas as pd
from pystac_client import ItemSearch
from pystac_client.stac_api_io import StacApiIO

from scarline.boxes import Box
from scarline.errors import InputError
from scarline.sources.cache import DAY_S, HOUR_S, cached
from scarline.sources.service import Reply, Service, ServiceError
from scarline.sources.wanted import Period

DATASETS = "https://planetarycomputer.microsoft.com/dataset/"
PAGE_SIZE = 100
MAX_ITEMS = 5000
RENEW_BEFORE = pd.Timedelta(minutes=5)
Item = dict[str, Any]


@dataclass
class Catalog:
    name: str
    service: Service
    path: str
    _tokens: dict[str, tuple[str, pd.Timestamp]] = field(default_factory=dict, repr=False)

    def search(self, collection: str, box: Box, period: Period | None = None) -> list[Item]:
        """Every match, with links unsigned. Dated results are kept briefly: catalogues fill in their gaps."""
        times = period and f"{period[0]:%Y-%m-%d}T00:00:00Z/{period[1]:%Y-%m-%d}T23:59:59Z"
        url = self.service.url(f"{self.path}/search")

        def write(path: Path) -> None:
            found: dict[str, Item] = {}
            for half in box.halves():
                search = ItemSearch(
                    url,
                    stac_io=_Pages(self.service),
                    collections=[collection],
                    bbox=tuple(half),
                    datetime=times,
                    limit=PAGE_SIZE,
                )
                for count, item in enumerate(search.items_as_dicts()):
                    if count >= MAX_ITEMS:
                        raise InputError(
                            f"Over {MAX_ITEMS:,} {collection} items match. Shorten the period or the area."
                        )
                    found[item["id"]] = {name: part for name, part in item.items() if name != "links"}
            if not found:
                raise _NoMatch
            path.write_text(json.dumps(list(found.values())))

        is_recent = period is not None and (pd.Timestamp.now("UTC") - period[1]).days < 30
        life_s = 90 * DAY_S if period is None else HOUR_S if is_recent else DAY_S
        try:
            return json.loads(cached("items.json", [url, collection, box, times], write, life_s).read_bytes())
        except _NoMatch:
            return []

    def link(self, item: Item, asset: str, renew: bool = False) -> str:
        """A web address for an asset, signed just now where the file needs it."""
        href = item["assets"].get(asset, {}).get("href", "")
        parts = urlsplit(href)
        if parts.scheme == "s3":  # public buckets answer plain HTTPS, which needs no credentials
            parts = urlsplit(href := f"https://{parts.netloc}.s3.amazonaws.com{parts.path}")
        if parts.scheme not in ("http", "https"):
            raise ServiceError(f"{self.service.title} lists {item['id']} without a link to its {asset}.")
        if account := re.fullmatch(r"(\w+)\.blob\.core\.windows\.net", parts.netloc):
            parts = parts._replace(query=self._token(account[1], parts.path.split("/")[1], renew))
        elif not parts.netloc.endswith(".amazonaws.com"):
            return self.service.url(href)
        origin = self.service.mirror or f"{parts.scheme}://{parts.netloc}"
        return f"{origin}{parts.path}?{parts.query}".rstrip("?")

    def _token(self, account: str, container: str, renew: bool) -> str:
        # The planetary-computer package would do this, but its request has no timeout.
        def read(reply: Reply) -> tuple[str, pd.Timestamp]:
            self.service.check(reply)
            content = json.loads(reply.body)
            return content["token"], pd.to_datetime(content["msft:expiry"], utc=True)

        endpoint = os.environ.get("PC_SDK_SAS_URL") or self.service.url("/api/sas/v1/token")
        url = f"{endpoint}/{account}/{container}"
        if renew or url not in self._tokens or self._tokens[url][1] - RENEW_BEFORE < pd.Timestamp.now("UTC"):
            self._tokens[url] = self.service.ask(url, read)
        return self._tokens[url][0]


PLANETARY_COMPUTER = Catalog(
    "planetary-computer",
    Service(
        "Planetary Computer",
        "https://planetarycomputer.microsoft.com",
        ("SCARLINE_PLANETARY_COMPUTER_URL", "SCARLINE_STAC_URL"),
    ),
    "/api/stac/v1",
)
EARTH_SEARCH = Catalog(
    "earth-search",
    Service(
        "Earth Search",
        "https://earth-search.aws.element84.com",
        ("SCARLINE_EARTH_SEARCH_URL", "SCARLINE_STAC_URL"),
    ),
    "/v1",
)


def catalog_named(name: str | None) -> Catalog:
    catalogs = {each.name: each for each in (PLANETARY_COMPUTER, EARTH_SEARCH)}
    if name is not None and name.lower() not in catalogs:
        raise InputError(f"There is no catalogue {name!r}. Choose {' or '.join(catalogs)}.")
    return catalogs[name.lower()] if name else PLANETARY_COMPUTER


def days_of(item: Item) -> Period:
    """The first and last day on which an item was observed."""
    facts = item["properties"]
    first, last = (
        pd.to_datetime(facts.get(name) or facts["datetime"], utc=True).floor("D")
        for name in ("start_datetime", "end_datetime")
    )
    return first, last


class _NoMatch(Exception):
    """Keeps an empty result out of the cache, since a catalogue's bad hour looks the same."""


class _Pages(StacApiIO):
    """pystac-client follows the links from page to page, and asks for each through the service."""

    def __init__(self, service: Service) -> None:
        super().__init__()
        self.service = service

    def request(
        self,
        href: str,
        method: str | None = None,
        headers: dict[str, str] | None = None,
        parameters: dict[str, Any] | None = None,
    ) -> str:
        def read(reply: Reply) -> str:
            self.service.check(reply)
            # An error sent as HTTP 200 would otherwise read as a last, empty page.
            for item in json.loads(reply.body)["features"]:
                if not {"id", "assets", "properties"} <= item.keys():
                    raise ValueError("An item is incomplete.")
            return reply.body.decode()

        content: dict[str, Any] = {"json" if method == "POST" else "params": parameters}
        return self.service.ask(href, read, method=method or "GET", headers=headers, **content)
