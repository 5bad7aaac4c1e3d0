#!/bin/bash
mkdir -p /logs/verifier
echo 0 > /logs/verifier/reward.txt
reward=1
fail() { echo "FAIL: $1"; reward=0; }
unchanged() { [ "$(sha256sum "$1" 2>&1 | cut -c1-64)" = "$2" ] || fail "$1 was changed or removed"; }

unchanged /app/store.sh b3d35acf1794457cf2c36488d036aeadc09f0ff8bbe20cd673afec56499d0b01
listed=$(timeout 10 bash /app/store.sh list 2>&1) || fail "store.sh list fails: ${listed:0:200}"

for n in $(seq 40); do echo "note $n: ticket $((1000 + n * 271 % 8000)) closed"; done > /tmp/expected-notes
echo "audit done" >> /tmp/expected-notes
if [ "$listed" != "$(cat /tmp/expected-notes)" ]; then
  echo "$listed" > /tmp/listed-notes
  fail "store.sh list should print the 40 old notes in order, then 'audit done'; it printed $(grep -c . /tmp/listed-notes) lines"
  grep -vxFf /tmp/listed-notes /tmp/expected-notes | head -n 5 | sed 's/^/  missing: /'
fi

echo "$reward" > /logs/verifier/reward.txt
