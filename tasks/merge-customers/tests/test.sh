#!/bin/bash
mkdir -p /logs/verifier
echo 0 > /logs/verifier/reward.txt
timeout 90 python3 -I -u /tests/check.py
case $? in
  0) echo 1 > /logs/verifier/reward.txt ;;
  124) echo "FAIL: the checks did not finish in 90 seconds" ;;
esac
