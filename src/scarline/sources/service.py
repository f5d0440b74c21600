"""Ask an outside service: within its limits, with a timeout, and again if the failure may pass."""

import io
import os
import re
import threading
import time
from collections import deque
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cache
from importlib.metadata import version
from typing import Any, NamedTuple, TypeVar
from urllib.parse import urlsplit

import requests
import tenacity

from scarline.errors import InputError
from scarline.progress import Progress, silent
from scarline.sources.keys import without_keys

USER_AGENT = f"scarline/{version('scarline')} (wildfire mapping)"
CONNECT_TIMEOUT_S, READ_TIMEOUT_S = 10, 45
ATTEMPTS, PATIENCE_S = 4, 80
PASSING_STATUSES = {408, 429, 500, 502, 503, 504}
LONGEST_WAIT_S = 120
MAX_REPLY_BYTES = 2 * 10**9
Result = TypeVar("Result")
clock, sleep = time.monotonic, time.sleep  # tests replace these


class ServiceError(InputError):
    """An outside service did not give what was asked for."""

    def __init__(self, message: str, *, status: int | None = None, retry_after_s: float | None = None):
        """`retry_after_s` is the least wait before another attempt, or None if that would not help."""
        super().__init__(without_keys(message))
        self.status, self.retry_after_s = status, retry_after_s


class NothingFoundError(ServiceError):
    """The service works, and has no such data."""


class Reply(NamedTuple):
    status: int
    headers: Mapping[str, str]
    body: bytes

    @property
    def gist(self) -> str:
        """The start of the body as one line of plain text, to quote in a message."""
        text = re.sub(r"<[^>]*>", " ", without_keys(self.body[:4000].decode(errors="replace")))
        return " ".join("".join(letter if letter.isprintable() else " " for letter in text).split())[:300]


@dataclass
class Service:
    title: str
    origin: str
    variables: tuple[str, ...]
    """The first of these that is set replaces `origin`."""
    allowance: tuple[float, float] | None = None
    """What requests may cost in all, in so many seconds."""
    read_timeout_s: float | None = None
    wait_when_limited_s: float = 0
    _spent: deque[tuple[float, float]] = field(default_factory=deque, repr=False)
    _turn: threading.Lock = field(default_factory=threading.Lock, repr=False)

    @property
    def mirror(self) -> str | None:
        for variable in self.variables:
            if value := os.environ.get(variable, "").strip():
                if not re.match(r"https?://[^/]", value):
                    raise InputError(f"{variable} is not a web address. Write it like http://localhost:8000.")
                return value.rstrip("/")
        return None

    def url(self, target: str) -> str:
        """The address of a path, or of one of the service's own links, at its mirror if it has one."""
        if target.startswith("/"):
            return (self.mirror or self.origin) + target
        if self.mirror and urlsplit(target).netloc == urlsplit(self.origin).netloc:
            return self.mirror + "/" + target.split("/", 3)[3]
        return target

    def ask(
        self,
        target: str,
        read: Callable[[Reply], Result],
        *,
        method: str = "GET",
        cost: float = 1,
        progress: Progress = silent,
        step: str = "",
        **request: Any,
    ) -> Result:
        """Return what `read` makes of the whole reply. It sees errors too, and calls `check` on them."""

        def attempt() -> Result:
            with self._turn:  # one request at a time, as the free services ask
                self._wait_for_allowance(cost, progress)
                try:
                    reply = self._receive(method, self.url(target), request, progress, step)
                finally:
                    self._spent.append((clock(), cost))
            try:
                return read(reply)
            except InputError:
                raise
            except (ValueError, LookupError, TypeError, AttributeError):
                raise self.unusable(reply) from None

        return with_retries(attempt, progress)

    def check(self, reply: Reply, advice: str = "") -> None:
        if reply.status == 200:
            return
        wait_s: float | None = None
        if reply.status in PASSING_STATUSES:
            asked = reply.headers.get("Retry-After", "")
            wait_s = max(
                int(asked) if asked.isdecimal() else 0, self.wait_when_limited_s * (reply.status == 429)
            )
            advice = advice or "Try again later."
        raise ServiceError(
            f"{self.title} answered HTTP {reply.status} ({reply.gist or 'no reason'}). {advice}".strip(),
            status=reply.status,
            retry_after_s=wait_s,
        )

    def unusable(self, reply: Reply) -> ServiceError:
        return ServiceError(
            f"{self.title} did not send the whole of the data ({reply.gist[:120] or 'nothing'}). "
            "Try again later.",
            retry_after_s=0,
        )

    def _wait_for_allowance(self, cost: float, progress: Progress) -> None:
        amount, span_s = self.allowance or (0, 0)
        while self._spent and sum(spent for _, spent in self._spent) + cost > amount:
            if (wait_s := self._spent.popleft()[0] + span_s - clock()) > 0:
                if wait_s > 2:
                    progress(f"Waiting {wait_s:.0f} s, to stay within the limits of {self.title}", 0, 1)
                sleep(wait_s)

    def _receive(
        self, method: str, url: str, request: dict[str, Any], progress: Progress, step: str
    ) -> Reply:
        timeout = CONNECT_TIMEOUT_S, self.read_timeout_s or READ_TIMEOUT_S
        try:
            with _session(self.title).request(
                method, url, timeout=timeout, stream=True, **request
            ) as response:
                body, size = io.BytesIO(), response.headers.get("Content-Length", "")
                for chunk in response.iter_content(2**16):
                    body.write(chunk)
                    if body.tell() > MAX_REPLY_BYTES:
                        raise ServiceError(
                            f"{self.title} is sending over {MAX_REPLY_BYTES / 1e9:g} GB. Ask for less."
                        )
                    if step:
                        done = response.raw.tell()
                        progress(step, done, int(size) if size.isdecimal() else 2 * done + 1)
                return Reply(response.status_code, response.headers, body.getvalue())
        except requests.RequestException as error:
            finding = _finding(error)
        # Raised out here, so that it does not carry the other error, whose address may hold a key.
        raise ServiceError(
            f"{self.title} ({urlsplit(url).hostname}) {finding}. Check the network, or try again later.",
            retry_after_s=0,
        )


def with_retries(attempt: Callable[[], Result], progress: Progress = silent) -> Result:
    backoff = tenacity.wait_exponential()

    def may_pass(error: BaseException) -> bool:
        wait_s = getattr(error, "retry_after_s", None)
        return wait_s is not None and wait_s <= LONGEST_WAIT_S

    def wait(state: Any) -> float:
        return max(backoff(state), state.outcome.exception().retry_after_s)

    return tenacity.Retrying(
        retry=tenacity.retry_if_exception(may_pass),
        stop=tenacity.stop_after_attempt(ATTEMPTS) | tenacity.stop_after_delay(PATIENCE_S),
        wait=wait,
        sleep=sleep,
        before_sleep=lambda state: progress(f"Trying again in {state.upcoming_sleep:.0f} s", 0, 1),
        reraise=True,
    )(attempt)


def check_last_row(table: bytes) -> None:
    """A CSV reply of no stated length can be cut short without any error."""
    lines = table.strip()
    if lines.partition(b"\n")[0].count(b",") != lines.rpartition(b"\n")[2].count(b",") or lines[-1:] == b",":
        raise ValueError("The last row is cut short.")


def _finding(error: requests.RequestException) -> str:
    if isinstance(error, requests.Timeout) or "timed out" in str(error):
        return "did not answer in time"
    if isinstance(error, requests.exceptions.SSLError):
        return "could not be reached securely; behind a proxy, set REQUESTS_CA_BUNDLE"
    if isinstance(error, requests.exceptions.ChunkedEncodingError) or "aborted" in str(error):
        return "dropped the connection"
    return "cannot be reached"


@cache
def _session(title: str) -> requests.Session:
    session = requests.Session()
    session.headers["User-Agent"] = USER_AGENT
    return session
