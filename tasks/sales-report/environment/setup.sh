set -e
mkdir exports
cat > /tmp/orders.awk <<'AWK'
function load(i) {
  region = regions[(i % 4 ? (i * 7) % 5 : 0) + 1]
  cents = 500 + (i * 7919) % 150000
  status = i % 13 == 0 ? "cancelled" : (i % 17 == 0 ? "refunded" : "paid")
}
function row(i, date,   dollars, fraction, amount, customer) {
  dollars = int(cents / 100)
  fraction = "." substr("" (100 + cents % 100), 2)
  amount = dollars fraction
  customer = "shop " (i % 83)
  if (i % 200 > 40 && i % 200 < 170) {
    if (i % 19 == 0) customer = "\"shop " (i % 83) ", \"\"annex\"\"\""
    if (i % 23 == 0) region = " " toupper(region) " "
    if (i % 37 == 0) status = toupper(status)
    if (month == 3 && dollars >= 1000) amount = "\"$1," substr("" dollars, 2) fraction "\""
  }
  if (month == 2) print "A" (1000 + i) "," date "," customer "," amount "," region "," status "\r"
  else print "A" (1000 + i) "," customer "," region "," status "," amount "," date
}
BEGIN {
  split("north south east west central", regions, " ")
  if (month == 2) print "order_id,updated,customer,amount,region,status\r"
  else print "order_id,customer,region,status,amount,updated"
  for (i = month * 200 - 199; i <= month * 200; i++) {
    load(i)
    row(i, "2025-0" month "-" (10 + i % 15))
    if (month == 3 && i == 500) {
      for (j = 1; j <= 300; j++) {
        load(j)
        if (j % 29 == 0) { status = "refunded"; row(j, "2025-03-26") }
        else if (j % 31 == 0) { cents += 250; row(j, "2025-03-27") }
        else if (j % 41 == 0) { status = "pending"; row(j, "2025-01-02") }
      }
    }
  }
}
AWK
for month in 1 2 3; do
  awk -v month=$month "$(cat /tmp/orders.awk)" > exports/2025-0$month.csv
done
rm /tmp/orders.awk
