#!/bin/bash
# Log lines are: METHOD PATH STATUS BYTES
mkdir -p /app/out
grep 200 "$1" | cut -d' ' -f2 | sort | uniq -c | sort -r | head -n 3 | awk '{ print $1, $2 }' > /app/out/top.txt
