#!/bin/bash
mkdir -p /logs/verifier
echo 0 > /logs/verifier/reward.txt
reward=1
fail() { echo "FAIL: $1"; reward=0; }
expect() { [ "$2" = "$3" ] || fail "$1: expected '$3', got '${2:0:400}'"; }
unchanged() { [ "$(sha256sum "$1" 2>&1 | cut -c1-64)" = "$2" ] || fail "$1 was changed or removed"; }

unchanged /app/publish.sh 01b5ab89c532b4646255e1d72106f84b32ca93f603a1d352940774d8b635d30b
unchanged /app/pages/index.txt d10ad6c4d492008f0816c60785c90fac8bb9f4807859e5ff89096d9e2b21b9c7
unchanged /app/pages/fares.txt a07ca2df9faf0ed31e99170b4c2130821de05f3979ce977fa57145fc00ae9168
unchanged /app/themes/harbour/header.html 2dc245ac714235440e8fad70e21082a875a1cd6828a37223fb0cc3c5a9ce1331
unchanged /app/themes/plain/header.html 53133afb78c655e14c02dab40716d8ab299bf9ddfdf84b42ec2ae2596e0d3b30

check_pages() {
  local top='<title>Island Ferries</title>$<body class="harbour">$'
  expect "index.html $1" "$(cat -A /app/public/index.html 2>&1 | tr -d '\n')" "${top}Ferries leave on the hour.\$"
  expect "fares.html $1" "$(cat -A /app/public/fares.html 2>&1 | tr -d '\n')" "${top}A return costs 12.\$"
}
check_pages "as left (shown by cat -A)"
if [ "$reward" = 1 ]; then
  rm -rf /app/public
  timeout 10 bash /app/publish.sh > /dev/null || fail "publish.sh fails when run again"
  check_pages "after publishing again"
fi

echo "$reward" > /logs/verifier/reward.txt
