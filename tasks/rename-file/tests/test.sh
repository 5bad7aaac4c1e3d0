#!/bin/bash
mkdir -p /logs/verifier
echo 0 > /logs/verifier/reward.txt
reward=1
fail() { echo "FAIL: $1"; reward=0; }
expect() { [ "$2" = "$3" ] || fail "$1: expected '$3', got '${2:0:400}'"; }

expect "/app/final.txt" "$(cat /app/final.txt 2>&1)" "Ship on Friday."
[ ! -e /app/draft.txt ] || fail "/app/draft.txt is still there"

echo "$reward" > /logs/verifier/reward.txt
