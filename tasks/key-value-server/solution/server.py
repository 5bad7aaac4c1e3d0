import json
import sqlite3
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import unquote

port, folder = int(sys.argv[1]), Path(sys.argv[2])
folder.mkdir(parents=True, exist_ok=True)
database = sqlite3.connect(folder / "store.db", check_same_thread=False, isolation_level=None)
database.execute("CREATE TABLE IF NOT EXISTS entries (key TEXT PRIMARY KEY, value BLOB, puts INTEGER)")
lock = threading.Lock()


class Store(BaseHTTPRequestHandler):
    def answer(self, body):
        if self.path == "/kv":
            keys = sorted(key for (key,) in database.execute("SELECT key FROM entries WHERE value IS NOT NULL"))
            return 200, json.dumps(keys).encode(), None
        key = unquote(self.path.removeprefix("/kv/"))
        value, puts = database.execute("SELECT value, puts FROM entries WHERE key = ?", [key]).fetchone() or (None, 0)
        if self.command == "PUT":
            if "If-Match" in self.headers and (value is None or self.headers["If-Match"] != f'"{puts}"'):
                return 412, b"", None
            database.execute("REPLACE INTO entries VALUES (?, ?, ?)", [key, body, puts + 1])
            return 201 if value is None else 200, b"", puts + 1
        if value is None:
            return 404, b"", None
        if self.command == "GET":
            return 200, value, puts
        database.execute("UPDATE entries SET value = NULL WHERE key = ?", [key])
        return 204, b"", None

    def do_GET(self):
        length = int(self.headers.get("Content-Length", 0))
        body = self.rfile.read(length)
        if len(body) < length:
            return
        with lock:
            status, content, puts = self.answer(body)
        self.send_response(status)
        if puts:
            self.send_header("ETag", f'"{puts}"')
        self.end_headers()
        self.wfile.write(content)

    do_PUT = do_DELETE = do_GET


ThreadingHTTPServer(("127.0.0.1", port), Store).serve_forever()
