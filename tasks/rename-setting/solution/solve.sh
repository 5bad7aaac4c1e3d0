#!/bin/bash
set -e
cd /app
find . -type f ! -path './vendor/*' ! -path ./CHANGELOG.md | while read -r file; do
  sed -i -E 's/\bDB_HOST\b/DATABASE_HOST/g' "$file"
done
