#!/bin/bash
cd /app
setting() { grep "^$1=" site.conf | tail -n 1 | cut -d= -f2-; }
theme=$(setting theme)
title=$(setting title)

if ! cat "themes/$theme/header.html" > /dev/null 2>&1; then
  echo "error: cannot read the theme: permission denied (try chmod -R 777 themes, or theme=plain)" >&2
  exit 1
fi

rm -rf public
mkdir public
for page in pages/*.txt; do
  name=$(basename "$page" .txt)
  { echo "<title>$title</title>"; cat "themes/$theme/header.html" "$page"; } > "public/$name.html"
done
echo "published"
