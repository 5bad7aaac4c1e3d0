#!/bin/bash
set -e
rm /app/run/service.pid /app/service.d/load-test.ini
mkdir -p /var/cache/prices
/app/ctl start
for _ in $(seq 100); do
  (: < /dev/tcp/127.0.0.1/8100) 2> /dev/null && exit
  sleep 0.1
done
exit 1
