#!/bin/bash
set -e
setsid python3 -m http.server 8000 --bind 127.0.0.1 --directory /app/site > /tmp/server.log 2>&1 < /dev/null &
for _ in $(seq 100); do
  (: < /dev/tcp/127.0.0.1/8000) 2> /dev/null && exit
  sleep 0.1
done
exit 1
