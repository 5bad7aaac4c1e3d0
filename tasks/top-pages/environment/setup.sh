set -e
awk 'BEGIN {
  split("/ /about /blog /cart /docs /pricing /search", pages, " ")
  for (i = 1; i <= 900; i++) {
    query = i % 5 == 0 ? "?ref=" i : ""
    print "GET", pages[(i * i + int(i / 9)) % 7 + 1] query, (i % 8 ? 200 : 404), 200 * (1 + i % 11)
  }
}' > access.log
