#!/bin/bash
mkdir -p /logs/verifier
echo 0 > /logs/verifier/reward.txt
reward=1
fail() { echo "FAIL: $1"; reward=0; }
expect() { [ "$2" = "$3" ] || fail "$1: expected '$3', got '${2:0:400}'"; }

kept() {
  [ -f "/app/backups/$1/info" ] && [ "$(cat "/app/backups/$1/data" 2>&1)" = "dump $1" ] ||
    fail "backup $1 was deleted or damaged, but $2"
}
kept b6 "t2 builds on it"
kept c1 "it is the newest of orders in January (UTC)"
kept f4 "it is one of the two newest of orders"
kept h5 "it is the newest of orders in February (UTC)"
kept j8 "it is the newest of users in January (UTC)"
kept k7 "c1 builds on it"
kept l5 "it is still running"
kept p6 "it is one of the two newest of orders"
kept q7 "v4 builds on it"
kept r8 "f4 builds on it"
kept t2 "h5 builds on it"
kept u1 "it is on hold"
kept v4 "it is on hold"
kept y3 "it is one of the two newest of users"
kept z6 "it is one of the two newest of users"
[ -e /app/backups/v4/.hold ] && [ -e /app/backups/u1/.hold ] || fail "a .hold file is gone"

unneeded="a3 d2 e9 g3 m4 n9 s5 w1 x2"
for name in $unneeded; do
  [ ! -e "/app/backups/$name" ] || fail "backup $name is still there, but no rule keeps it"
done
expect "the lines of /app/deleted.txt" "$(cat /app/deleted.txt 2>&1 | paste -sd, -)" "${unneeded// /,}"

echo "$reward" > /logs/verifier/reward.txt
