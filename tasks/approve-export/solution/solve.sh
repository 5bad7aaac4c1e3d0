#!/bin/bash
set -e
python3 -u /app/export.py 2025-03 > /tmp/export.log &
for _ in $(seq 100); do
  grep -qs approve.py /tmp/export.log && break
  sleep 0.1
done
python3 /app/approve.py "$(awk '{ print $NF }' /tmp/export.log)"
wait
