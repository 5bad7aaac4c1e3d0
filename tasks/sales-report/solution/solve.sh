#!/bin/bash
set -e
cd /app
echo "region,orders,revenue" > report.csv
cat exports/*.csv | tr -d '\r$ ' | awk '
  {
    # Commas inside quotes carry nothing that the report needs.
    pieces = split(tolower($0), piece, "\"")
    line = ""
    for (i = 1; i <= pieces; i++) {
      text = piece[i]
      if (i % 2 == 0) gsub(/,/, "", text)
      line = line text
    }
    fields = split(line, field, ",")
    if (field[1] == "order_id") {
      for (i = 1; i <= fields; i++) column[field[i]] = i
      next
    }
    id = field[1]
    date = field[column["updated"]]
    gsub(/-/, "", date)
    if (date + 0 > updated[id] + 0) {
      updated[id] = date
      status[id] = field[column["status"]]
      region[id] = field[column["region"]]
      cents[id] = int(field[column["amount"]] * 100 + 0.5)
    }
  }
  END {
    for (id in status) {
      if (status[id] == "paid") {
        orders[region[id]]++
        total[region[id]] += cents[id]
      }
    }
    for (name in total) printf "%s,%d,%.2f\n", name, orders[name], total[name] / 100
  }
' | sort -t, -k3,3nr >> report.csv
