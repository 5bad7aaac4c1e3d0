#!/bin/bash
mkdir -p /logs/verifier
echo 0 > /logs/verifier/reward.txt
reward=1
fail() { echo "FAIL: $1"; reward=0; }
expect() { [ "$2" = "$3" ] || fail "$1: expected '$3', got '${2:0:400}'"; }

# Sets result to the script's output and exit code. One hang ends the checks.
run() {
  timeout -k 1 5 bash /app/compare.sh "$@" > /tmp/compare.out 2> /tmp/compare.err < /dev/null
  local code=$?
  if [ $code -ge 124 ] && [ $code -ne 127 ]; then
    fail "compare.sh $* did not finish"
    exit
  fi
  result="$(head -c 100 /tmp/compare.out), exit $code"
}
ranks() {
  run "$1" "$2"
  expect "compare.sh $1 $2" "$result" "$3, exit 0"
  run "$2" "$1"
  expect "compare.sh $2 $1" "$result" "$((0 - $3)), exit 0"
}
refuses() {
  run "$@"
  expect "compare.sh with bad arguments ($*)" "$result" ", exit 2"
  [ "$result" != ", exit 2" ] || [ -s /tmp/compare.err ] || fail "no message on standard error for ($*)"
}

if [ ! -f /app/compare.sh ]; then
  fail "/app/compare.sh is missing"
  exit
fi
if grep -v '^ *#' /app/compare.sh | grep -qwE 'python3?|perl'; then fail "compare.sh uses Python or Perl"; fi

# The embedded sandbox ends the whole verifier at an endless loop, which leaves this as the last line.
echo "Running compare.sh"
ranks 1.2.3 1.2.3 0
ranks 1.9.0 1.10.0 -1
ranks 2.0.0 1.99.99 1
ranks 0.0.9 0.0.10 -1
ranks 1.0.0-rc.1 1.0.0 -1
ranks 1.0.1-a 1.0.0 1
ranks 1.0.0-a 1.0.0-a.0 -1
ranks 1.0.0-b.2 1.0.0-b.11 -1
ranks 1.0.0-b2 1.0.0-b11 1
ranks 1.0.0-99 1.0.0-1a -1
ranks 1.0.0-9 1.0.0-- -1
ranks 1.0.0-Z 1.0.0-a -1
ranks 1.0.0-a.b 1.0.0-a-b -1
ranks 1.0.0-x-1 1.0.0-x-2 -1
ranks 1.0.0-1e3 1.0.0-2e1 -1
ranks 1.0.0-0a 1.0.0-00a 1
ranks 1.0.0+a 1.0.0+b 0
ranks 1.0.0+x-y 1.0.0 0
ranks 1.0.0-rc+001 1.0.0-rc 0
ranks 1.0.18446744073709551617 1.0.18446744073709551616 1
ranks 1.0.0-100000000000000000000 1.0.0-99999999999999999999 1

for bad in '1.2' '1.2.3.4' 'v1.2.3' '01.2.3' '1.2.3-' '1.2.3-01' '1.2.3-a..b' \
  '1.2.3-a.' '1.2.3+' '1.2.3+a+b' '1.2.3-a_b' '1.2.x' '1.2.3 ' ''; do
  refuses "$bad" 1.0.0
  refuses 1.0.0 "$bad"
done
refuses 01.0.0 01.0.0
refuses 1.0.0
refuses 1.0.0 1.0.0 1.0.0

echo "$reward" > /logs/verifier/reward.txt
