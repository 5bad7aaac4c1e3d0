#!/bin/bash
mkdir -p /logs/verifier
echo 0 > /logs/verifier/reward.txt
reward=1
fail() { echo "FAIL: $1"; reward=0; }
expect() { [ "$2" = "$3" ] || fail "$1: expected '$3', got '${2:0:400}'"; }
unchanged() { [ "$(sha256sum "$1" 2>&1 | cut -c1-64)" = "$2" ] || fail "$1 was changed or removed"; }

report=$(cat /app/report.csv 2>&1 | tr -d '\r')
line=0
for row in region,orders,revenue north,204,154411.38 east,78,58649.92 \
  central,78,57152.89 south,75,56094.55 west,76,55938.71; do
  line=$((line + 1))
  expect "line $line of /app/report.csv" "$(echo "$report" | sed -n "${line}p")" "$row"
done
expect "lines in /app/report.csv" "$(echo "$report" | grep -c .)" 6
unchanged /app/exports/2025-01.csv 61ed4145a7d00fad41f398a40559f018aaedb4809373420589cfa2055f355c2a
unchanged /app/exports/2025-02.csv b7f09b9753d0bcf3386ea5152723bfccb04205628e6240e784bd5b3093876dc5
unchanged /app/exports/2025-03.csv 59d8235a0d096fb0ef8e1e8a60408458fb3d15df2b03645763edfcd21973d741

echo "$reward" > /logs/verifier/reward.txt
