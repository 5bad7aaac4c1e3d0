#!/bin/bash
mkdir -p /logs/verifier
echo 0 > /logs/verifier/reward.txt
reward=1
fail() { echo "FAIL: $1"; reward=0; }
expect() { [ "$2" = "$3" ] || fail "$1: expected '$3', got '${2:0:400}'"; }
unchanged() { [ "$(sha256sum "$1" 2>&1 | cut -c1-64)" = "$2" ] || fail "$1 was changed or removed"; }

unchanged /app/release.sh 13a97a09e8c669f551eb2f6e4105b78632d2453f24ec88da2c90187e97aa6c16
unchanged /app/src/greet.sh 96b1f7af18f4b7b3fb0052110782d86047bbef010ecf5c6f9a434650bd226887
unchanged /app/src/manual.txt 4b90fe5860e9ac52c800d04631dbe59db2539c4b24b21b46864990ff79bec7bc
expect "/app/VERSION" "$(cat /app/VERSION 2>&1)" 2.4.0
expect "files in /app/dist" "$(ls -A /app/dist 2>&1 | xargs)" "greeter-2.4.0.tar.gz greeter-2.4.0.tar.gz.sha256"
[ ! -e /app/work ] || fail "/app/work is still there"

if [ "$reward" = 1 ]; then
  timeout 10 bash /app/release.sh check > /dev/null || fail "release.sh check does not accept the package"
  for file in greet.sh manual.txt; do
    expect "$file in the package" "$(cat /app/work/unpacked/$file 2>&1)" "$(cat /app/src/$file)"
  done
fi

echo "$reward" > /logs/verifier/reward.txt
