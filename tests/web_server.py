"""Serve a folder on loopback, with range requests, as cloud storage does."""

import re
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote, urlsplit


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        asked, server = urlsplit(self.path), self.server
        file = server.folder / unquote(asked.path).lstrip("/")
        if asked.query != server.query or server.refuses(self):
            return self.send_error(403)
        if not file.is_file():
            return self.send_error(404)
        body = whole = file.read_bytes()
        span = re.fullmatch(r"bytes=(\d+)-(\d+)", self.headers.get("Range", ""))
        self.send_response(206 if span else 200)
        if span:
            first = int(span[1])
            body = whole[first : int(span[2]) + 1]
            self.send_header("Content-Range", f"bytes {first}-{first + len(body) - 1}/{len(whole)}")
        self.send_header("Content-Length", len(body))
        self.send_header("Accept-Ranges", "bytes")
        self.send_header("ETag", f'"{file.stat().st_mtime_ns}"')
        self.end_headers()
        if self.command == "GET":
            server.sent += len(body)
            self.wfile.write(body)

    do_HEAD = do_GET

    def log_message(self, *_):
        pass


@contextmanager
def serving(folder):
    """The server has `.url`, and counts the bytes `.sent`. Set `.query` to demand one, or `.refuses`."""
    with ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as server:
        server.folder, server.query, server.sent, server.refuses = folder, "", 0, lambda request: False
        server.url = f"http://127.0.0.1:{server.server_port}"
        server.handle_error = lambda *_: None  # clients hang up once they have the headers
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
