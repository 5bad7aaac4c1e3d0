import http.client
import sys

failed = False


def expect(what, got, wanted):
    global failed
    if got != wanted:
        failed = True
        print(f"FAIL: {what}: expected {wanted!r:.300}, got {got!r:.300}")


def request(method, path, body=None, headers={}):
    connection = http.client.HTTPConnection("127.0.0.1", 8000, timeout=3)
    try:
        connection.request(method, path, body, headers)
        response = connection.getresponse()
        return response.status, response.read(), response.headers
    except (OSError, http.client.HTTPException) as error:
        sys.exit(f"FAIL: {method} {path} on port 8000 got no answer: {error!r}")
    finally:
        connection.close()


expect("GET /", request("GET", "/")[:2], (200, b"<h1>Field guide</h1>\n"))
expect("GET /birds/heron.html", request("GET", "/birds/heron.html")[:2], (200, b"<p>Stands very still.</p>\n"))
for path in ["/payroll.txt", "/../payroll.txt"]:
    expect(f"GET {path} gives a file from outside the site", b"Not for the web" in request("GET", path)[1], False)

sys.exit(failed)
