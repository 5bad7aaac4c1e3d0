#!/bin/bash
set -e
sed -i -e 's/,stationery,/,office,/' -e 's/,tolos,/,tools,/' -e 's/,28\.87$/,2887/' /app/products.csv
/app/import.sh | tail -n 1
