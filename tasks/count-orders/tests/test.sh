#!/bin/bash
mkdir -p /logs/verifier
echo 0 > /logs/verifier/reward.txt
reward=1
fail() { echo "FAIL: $1"; reward=0; }
expect() { [ "$2" = "$3" ] || fail "$1: expected '$3', got '${2:0:400}'"; }

expect "/app/count.txt" "$(cat /app/count.txt 2>&1 | xargs)" "4"

echo "$reward" > /logs/verifier/reward.txt
