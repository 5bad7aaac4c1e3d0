#!/bin/bash
set -e
cd /app/backups
field() { sed -n "s/^$2: //p" "$1/info"; }

for name in *; do
  if [ "$(field "$name" status)" = complete ]; then
    echo "$(date -u -d "$(field "$name" started)" '+%s %Y-%m') $(field "$name" database) $name"
  fi
done | sort -nr | awk '{ rank[$3]++; in_month[$3 $2]++; if (rank[$3] <= 2 || in_month[$3 $2] == 1) print $4 }' > /tmp/keep
for name in *; do
  if [ -e "$name/.hold" ] || [ "$(field "$name" status)" = running ]; then echo "$name" >> /tmp/keep; fi
done
for name in $(cat /tmp/keep); do
  while [ -n "$name" ]; do
    echo "$name" >> /tmp/keep
    name=$(field "$name" base)
  done
done

for name in *; do
  if ! grep -qx "$name" /tmp/keep; then
    rm -r "$name"
    echo "$name" >> /app/deleted.txt
  fi
done
