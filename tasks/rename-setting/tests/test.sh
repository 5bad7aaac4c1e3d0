#!/bin/bash
mkdir -p /logs/verifier
echo 0 > /logs/verifier/reward.txt
reward=1
fail() { echo "FAIL: $1"; reward=0; }
expect() { [ "$2" = "$3" ] || fail "$1: expected '$3', got '${2:0:400}'"; }

holds() { expect "$1" "$(cat "/app/$1" 2>&1)" "$2"; }
holds 'CHANGELOG.md' '## 1.2
Added DB_HOST.'
holds 'bin/connect' '. /app/settings
echo "primary=${DATABASE_HOST} replica=$DB_HOST_REPLICA fallback=${DATABASE_HOST:-$OLD_DB_HOST}"'
holds 'deploy/compose.yml' 'services:
  web:
    environment:
      DATABASE_HOST: ${DATABASE_HOST}
      DB_HOSTNAME_CHECK: strict'
holds 'deploy/jobs/nightly check.yml' 'run: check --host $DATABASE_HOST'
holds 'docs/CHANGELOG.md.template' 'Mention any change to DATABASE_HOST here.'
holds 'docs/setup.md' 'Set `DATABASE_HOST` first. Reads go to `DB_HOST_REPLICA`, or to DATABASE_HOST.'
holds 'settings' 'DATABASE_HOST=db1
DB_HOST_REPLICA=db2
OLD_DB_HOST=db0'
holds 'src/vendor_sync.sh' 'echo "syncing suppliers to $DATABASE_HOST"'
holds 'vendor/pool/pool.sh' 'pool_host=$DB_HOST'

expect "files under /app" "$(find /app -type f | grep -c .)" 9

echo "$reward" > /logs/verifier/reward.txt
