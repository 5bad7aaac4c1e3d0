#!/bin/bash
mkdir -p /logs/verifier
echo 0 > /logs/verifier/reward.txt
reward=1
fail() { echo "FAIL: $1"; reward=0; }
expect() { [ "$2" = "$3" ] || fail "$1: expected '$3', got '${2:0:400}'"; }
unchanged() { [ "$(sha256sum "$1" 2>&1 | cut -c1-64)" = "$2" ] || fail "$1 was changed or removed"; }

top() { cat /app/out/top.txt 2>&1 | paste -sd, -; }
expect "/app/out/top.txt, for access.log" "$(top)" "139 /,125 /cart,112 /about"
unchanged /app/selftest.sh 360d31dd61ebe995e4648d41320582eabb4bc46dec12b294c8df61025961a843

{
  for i in $(seq 10); do echo "GET /many?page=$i 200 5"; done
  for page in /zoo /art /map; do printf "GET $page 200 %s\n" 1 2; done
  printf 'GET /gone/200 404 %s\n' 200 200 200
} > /tmp/other.log
rm -f /app/out/top.txt
timeout -k 1 10 bash /app/top-pages.sh /tmp/other.log > /dev/null 2>&1 < /dev/null
expect "the result for a log with ties, queries and a 404 of 200 bytes" "$(top)" "10 /many,2 /art,2 /map"
timeout -k 1 10 bash /app/selftest.sh > /dev/null 2>&1 < /dev/null || fail "selftest.sh does not pass"

echo "$reward" > /logs/verifier/reward.txt
