import configparser
import json
import sys
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

config = configparser.ConfigParser()
config.read(["service.ini", *sorted(Path("service.d").glob("*.ini"))])
settings = config["service"]


class Prices(BaseHTTPRequestHandler):
    def do_GET(self):
        price = prices.get(self.path.removeprefix("/price/"))
        self.send_response(404 if price is None else 200)
        self.end_headers()
        self.wfile.write(json.dumps({"cents": price}).encode())


print("warming up", flush=True)
time.sleep(1.5)
try:
    prices = json.loads(Path(settings["prices"]).read_text())["cents"]
    Path(settings["cache"], "prices.json").write_text(json.dumps(prices))
    server = ThreadingHTTPServer(("127.0.0.1", settings.getint("port")), Prices)
except OSError:
    sys.exit(f"cannot listen on port {settings['port']}: address already in use")
server.serve_forever()
