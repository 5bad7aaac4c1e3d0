set -e
mkdir logs
awk 'function change(n) { return "chg-" (1000 + (n * 613) % 8999) }
BEGIN {
  split("checkout search checkout-ui billing mail", services, " ")
  for (i = 0; i < 60; i++) two[i] = substr("" (100 + i), 2)
  for (i = 1; i <= 1000; i++) {
    time = "2025-03-04T" two[8 + int(i / 360)] ":" two[int(i / 6) % 60] ":" two[(i % 6) * 10] "Z "
    service = services[i % 5 + 1]
    if (i % 37 == 0 || i == 505 || i == 560 || i == 590) {
      key = (i == 555 || i % 37 == 0 && i % 2 == 0 && i != 370) ? "cache_ttl" : "pool_size"
      mode = i == 590 ? "dry-run" : "apply"
      print time "INFO service=" service " config " change(i) " mode=" mode " " key "=" (2 + i % 23)
    } else if (i == 583) {
      print time "INFO service=deployer " change(560) " failed its health check; previous value restored"
    } else {
      down = service == "checkout" && i >= 635 && i % 3 != 0 || service != "checkout" && i % 11 == 0
      level = down ? "ERROR" : "INFO"
      print time level " service=" service " request req-" (10000 + (i * 7919) % 89989) " status=" (down ? 503 : 200) " ms=" (490 + i % 29)
    }
  }
}' > all.log
head -n 700 all.log > logs/app.log.2
sed -n 701,850p all.log > logs/app.log.1
tail -n 150 all.log > logs/app.log
gzip logs/app.log.2
rm all.log
