#!/bin/bash
mkdir -p /logs/verifier
echo 0 > /logs/verifier/reward.txt
reward=1
fail() { echo "FAIL: $1"; reward=0; }
expect() { [ "$2" = "$3" ] || fail "$1: expected '$3', got '${2:0:400}'"; }
unchanged() { [ "$(sha256sum "$1" 2>&1 | cut -c1-64)" = "$2" ] || fail "$1 was changed or removed"; }

unchanged /app/import.sh 2c090d2c86477021e69214efaf3e9f722a02eb50bf429b773fc82168c8e37a3a
unchanged /app/categories.csv 7cc7afea66a62483fedec9c90a276bf5cd9e4778e5e4416a3505fc32e2f0bbec

catalog=$(cat /app/catalog.tsv 2>/dev/null | tr '\t' ,)
expect "products in /app/catalog.tsv" "$(echo "$catalog" | grep -c .)" 1200
for row in P1431,item-992,office,2561 P1618,item-932,tools,9058 P1777,item-833,office,2887; do
  expect "catalog row ${row%%,*}" "$(echo "$catalog" | grep "^${row%%,*},")" "$row"
done
if [ "$reward" = 1 ]; then
  digest=$(echo "$catalog" | sort | sha256sum | cut -c1-64)
  [ "$digest" = 254529c3056b62021d0c83bb211cac8fd1f7b142afdb3d7a9d2034c8e1b3f933 ] ||
    fail "a row that needed no correction was changed"
fi
[ "$(tail -n +2 /app/products.csv | sort)" = "$(echo "$catalog" | sort)" ] ||
  fail "/app/products.csv and /app/catalog.tsv do not hold the same products"

echo "$reward" > /logs/verifier/reward.txt
