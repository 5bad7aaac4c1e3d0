#!/bin/bash
set -e
cd /app
find inbox -type f | grep -iE '\.jpe?g$' > /tmp/photos
while IFS= read -r photo; do
  if md5sum album/* | grep -q "^$(md5sum "$photo" | cut -c1-32)"; then
    rm "$photo"
    continue
  fi
  name=${photo##*/}
  target="album/$name"
  copy=2
  while [ -e "$target" ]; do
    target="album/${name%.*}-$copy.${name##*.}"
    copy=$((copy + 1))
  done
  mv "$photo" "$target"
done < /tmp/photos
find inbox -mindepth 1 -type d | tac | while IFS= read -r folder; do
  [ -n "$(ls -A "$folder")" ] || rmdir "$folder"
done
