#!/bin/bash
set -e
sed -i \
  -e 's|(grams // 1000)|((grams - 1) // 1000)|' \
  -e 's|grams > 20000|grams >= 20000|' \
  -e 's|round(cost \* 1.5)|(cost * 3 + 1) // 2|' \
  -e 's|return 0|return 900 if grams >= 20000 else 0|' /app/shipping.py
