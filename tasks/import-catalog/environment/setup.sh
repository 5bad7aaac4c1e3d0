set -e
awk 'BEGIN {
  split("garden kitchen office tools toys", categories, " ")
  print "id,name,category,price_cents"
  for (i = 1; i <= 1200; i++) {
    category = categories[i % 5 + 1]
    price = 100 + (i * 131) % 9000
    if (i == 431) category = "stationery"
    if (i == 618) category = "tolos"
    if (i == 777) price = "28.87"
    print "P" (1000 + i) ",item-" ((i * 37) % 997) "," category "," price
  }
}' > products.csv
