#!/bin/bash
mkdir -p /logs/verifier
echo 0 > /logs/verifier/reward.txt
reward=1
fail() { echo "FAIL: $1"; reward=0; }
expect() { [ "$2" = "$3" ] || fail "$1: expected '$3', got '${2:0:400}'"; }

expect "the lines of /app/sorted.txt" "$(cat /app/sorted.txt 2>&1 | paste -sd, -)" "apple,cherry,mango,pear"

echo "$reward" > /logs/verifier/reward.txt
