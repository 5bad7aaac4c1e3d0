import hashlib
import http.client
import socket
import sys
import time
from pathlib import Path

failed = False


def expect(what, got, wanted):
    global failed
    if got != wanted:
        failed = True
        print(f"FAIL: {what}: expected {wanted!r:.300}, got {got!r:.300}")


def unchanged(path, digest):
    file = Path(path)
    expect(f"{path} is unchanged", file.is_file() and hashlib.sha256(file.read_bytes()).hexdigest() == digest, True)


def request(method, path, body=None, headers={}):
    connection = http.client.HTTPConnection("127.0.0.1", 8100, timeout=3)
    try:
        connection.request(method, path, body, headers)
        response = connection.getresponse()
        return response.status, response.read(), response.headers
    except (OSError, http.client.HTTPException) as error:
        sys.exit(f"FAIL: {method} {path} on port 8100 got no answer: {error!r}")
    finally:
        connection.close()


unchanged("/app/ctl", "b4ef1b7442f54fa4a9035bdbebbc997f6f0c2b2a49c901026e8cfbeaca0b4a98")
unchanged("/app/service.py", "465e773c411de6d0f00c5d8f65ab258016e1a45e3c011c053e489773e9489d68")
unchanged("/app/prices/current.json", "96b2b81cc5346c0a2b2b78f63ea5676929b23f8bea609414367b8905f366cb27")
unchanged("/app/prices/sample.json", "92cc8bbf6b22fe00b4271c10b318905a103d1507d6cdb4b969b2fe533d74ec8e")

# A service that was started a moment ago is still warming up.
for _ in range(40):
    with socket.socket() as probe:
        if probe.connect_ex(("127.0.0.1", 8100)) == 0:
            break
    time.sleep(0.1)

for sku, cents in {"kettle": 3450, "mug": 725, "teapot": 2199}.items():
    expect(f"GET /price/{sku}", request("GET", f"/price/{sku}")[:2], (200, b'{"cents": %d}' % cents))

try:
    command = Path("/proc", Path("/app/run/service.pid").read_text().strip(), "cmdline").read_text()
except OSError:
    command = ""
expect("ctl status reports the process of service.py", "service.py" in command, True)

sys.exit(failed)
