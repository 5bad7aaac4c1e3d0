#!/bin/bash
set -e
cd /app/logs
{ zcat app.log.2.gz; cat app.log.1 app.log; } | awk '
  done { next }
  $3 == "service=checkout" && $6 == "mode=apply" && $7 ~ /^pool_size=/ { changes[++count] = $5 }
  /previous value restored/ && $4 == changes[count] { count-- }
  $3 == "service=checkout" && $6 == "status=503" { print $5; print changes[count]; done = 1 }
' > /app/answer.txt
