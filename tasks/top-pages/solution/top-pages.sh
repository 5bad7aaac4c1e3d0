#!/bin/bash
# Log lines are: METHOD PATH STATUS BYTES
mkdir -p /app/out
awk '$3 == 200 { print $2 }' "$1" | cut -d'?' -f1 | sort | uniq -c | awk '{ print $1, $2 }' |
  sort -k1,1nr -k2,2 | head -n 3 > /app/out/top.txt
