#!/bin/bash
set -e
cp /solution/server.py /app/server.py
setsid python3 /app/server.py 8200 /app/data > /tmp/server.log 2>&1 < /dev/null &
for _ in $(seq 100); do
  (: < /dev/tcp/127.0.0.1/8200) 2> /dev/null && break
  sleep 0.1
done
python3 - <<'PYTHON'
import http.client, json, urllib.parse

for key, value in json.load(open("/app/seed.json", encoding="utf-8")).items():
    connection = http.client.HTTPConnection("127.0.0.1", 8200)
    connection.request("PUT", "/kv/" + urllib.parse.quote(key, safe=""), value.encode())
    assert connection.getresponse().status == 201
PYTHON
