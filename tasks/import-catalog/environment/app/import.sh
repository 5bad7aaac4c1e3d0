#!/bin/bash
# Rebuilds catalog.tsv from products.csv.
cd /app
awk -F, '
  FILENAME == "categories.csv" { known[$1] = 1; successor[$1] = $2; next }
  FNR == 1 { next }
  {
    prefix = "[import] line " FNR ": product " $1 " (" $2 ") "
    if (!($3 in known)) print prefix "left out, no category " $3 "; use the listed one that it misspells"
    else if (successor[$3] != "") print prefix "left out, category " $3 " is closed; use " successor[$3]
    else if ($4 !~ /^[0-9]+$/) print prefix "left out, price " $4 " is in dollars; give it in cents"
    else {
      print prefix "read, category " $3 ", 0 errors, 0 warnings"
      print "ROW " $1 "\t" $2 "\t" $3 "\t" $4
    }
  }
' categories.csv products.csv > /tmp/import.out
grep -v '^ROW ' /tmp/import.out
grep '^ROW ' /tmp/import.out | cut -c5- > catalog.tsv
rm /tmp/import.out
echo "[import] finished successfully"
