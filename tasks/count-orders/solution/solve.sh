#!/bin/bash
set -e
tail -n +2 /app/orders.csv | wc -l > /app/count.txt
