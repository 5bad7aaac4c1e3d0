#!/bin/bash
mkdir -p /logs/verifier
echo 0 > /logs/verifier/reward.txt
reward=1
fail() { echo "FAIL: $1"; reward=0; }
expect() { [ "$2" = "$3" ] || fail "$1: expected '$3', got '${2:0:400}'"; }

expect "the request id on line 1" "$(sed -n 1p /app/answer.txt 2>&1 | xargs)" req-89170
expect "the change id on line 2" "$(sed -n 2p /app/answer.txt 2>&1 | xargs)" chg-4599
expect "non-empty lines in /app/answer.txt" "$(cat /app/answer.txt 2>/dev/null | grep -c .)" 2

echo "$reward" > /logs/verifier/reward.txt
