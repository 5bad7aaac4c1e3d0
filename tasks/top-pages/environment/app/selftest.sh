#!/bin/bash
printf 'GET %s\n' '/a 200 10' '/b?x=1 200 10' '/b 200 10' '/b 200 10' '/c 404 10' '/a 200 10' '/d 200 10' > /tmp/sample.log
bash /app/top-pages.sh /tmp/sample.log
if [ "$(cat /app/out/top.txt)" = "$(printf '3 /b\n2 /a\n1 /d')" ]; then
  echo "selftest passed"
else
  echo "selftest failed"
  exit 1
fi
