import http.client
import json
import socket
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import quote

failed = False


def expect(what, got, wanted):
    global failed
    if got != wanted:
        failed = True
        print(f"FAIL: {what}: expected {wanted!r:.300}, got {got!r:.300}")


def request(method, path, body=None, headers={}):
    connection = http.client.HTTPConnection("127.0.0.1", port, timeout=3)
    try:
        connection.request(method, path, body, headers)
        response = connection.getresponse()
        return response.status, response.read(), response.headers
    except (OSError, http.client.HTTPException) as error:
        sys.exit(f"FAIL: {method} {path} on port {port} got no answer: {error!r}")
    finally:
        connection.close()


def call(method, key, body=None, headers={}):
    status, content, received = request(method, "/kv/" + quote(key, safe=""), body, headers)
    if status not in (200, 201):
        return status
    return (content if method == "GET" and status == 200 else status), received["ETag"]


def keys():
    content = request("GET", "/kv")[1]
    try:
        return json.loads(content)
    except ValueError:
        return content


def start(folder):
    command = [sys.executable, "/app/server.py", str(port), folder]
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    for _ in range(100):
        with socket.socket() as probe:
            if probe.connect_ex(("127.0.0.1", port)) == 0:
                return process
        time.sleep(0.1)
    process.kill()
    sys.exit(f"FAIL: server.py did not listen on port {port} within 10 seconds")


port = 8200
seed = {"greeting": "hello", "menu/today": "crème brûlée", "empty note": ""}
expect("the keys of the running server", keys(), sorted(seed))
for key, value in seed.items():
    expect(f"value and ETag of {key!r} on the running server", call("GET", key), (value.encode(), '"1"'))

with socket.socket() as free:
    free.bind(("127.0.0.1", 0))
    port = free.getsockname()[1]
folder = tempfile.mkdtemp() + "/new"
server = start(folder)
try:
    values = {"bytes": bytes(range(256)), "empty": b"", "../a b/%41?": b"odd", "键" * 500: b"long"}
    for key, value in values.items():
        expect(f"first PUT of {key:.20}", call("PUT", key, value), (201, '"1"'))
        expect(f"GET of {key:.20}", call("GET", key), (value, '"1"'))
    expect("GET /kv", keys(), sorted(values))

    expect("GET of a missing key", call("GET", "k"), 404)
    expect("DELETE of a missing key", call("DELETE", "k"), 404)
    call("PUT", "k", b"1")
    expect("second PUT", call("PUT", "k", b"2"), (200, '"2"'))
    expect("PUT with an old If-Match", call("PUT", "k", b"x", {"If-Match": '"1"'}), 412)
    with ThreadPoolExecutor(4) as pool:
        racers = list(pool.map(lambda _: call("PUT", "k", b"3", {"If-Match": '"2"'}), range(4)))
    expect("losers among four PUTs with the same If-Match", racers.count(412), 3)
    expect("GET after the race", call("GET", "k"), (b"3", '"3"'))
    expect("DELETE", call("DELETE", "k"), 204)
    expect("If-Match on a deleted key", call("PUT", "k", b"x", {"If-Match": '"3"'}), 412)

    with socket.create_connection(("127.0.0.1", port), 3) as stalled:
        stalled.sendall(b"PUT /kv/half HTTP/1.1\r\nHost: localhost\r\nContent-Length: 10\r\n\r\nhalf")
        time.sleep(0.2)
        print("Asking while another client stalls")
        expect("GET while another client stalls", call("GET", "empty"), (b"", '"1"'))
    time.sleep(0.3)
    expect("GET of a key whose PUT was cut short", call("GET", "half"), 404)

    server.kill()
    server.wait()
    server = start(folder)
    expect("keys after kill -9 and a restart", keys(), sorted(values))
    expect("a value after the restart", call("GET", "bytes"), (values["bytes"], '"1"'))
    expect("PUT of a deleted key after the restart", call("PUT", "k", b"4"), (201, '"4"'))
finally:
    server.kill()

sys.exit(failed)
