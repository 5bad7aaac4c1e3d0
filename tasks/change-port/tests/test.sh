#!/bin/bash
mkdir -p /logs/verifier
echo 0 > /logs/verifier/reward.txt
reward=1
fail() { echo "FAIL: $1"; reward=0; }
expect() { [ "$2" = "$3" ] || fail "$1: expected '$3', got '${2:0:400}'"; }

settings=$(cat /app/server.conf 2>&1 | sed 's/ *= */=/' | grep . | sort | paste -sd, -)
expect "the settings in /app/server.conf" "$settings" "admin_port=8081,host=localhost,port=9090"

echo "$reward" > /logs/verifier/reward.txt
