#!/bin/bash
# Notes live in numbered segments under data/. MANIFEST gives each one's name and checksum, oldest first.
cd /app/data
checksum() { md5sum "$1" 2>/dev/null | cut -c1-32; }

verify() {
  for entry in $(cat MANIFEST); do
    if [ "$(checksum "${entry%:*}")" != "${entry#*:}" ]; then
      echo "fatal: the index is out of date. Run './store.sh reindex' to rebuild it." >&2
      exit 1
    fi
  done
}

case "$1" in
  list)
    verify
    for entry in $(cat MANIFEST); do cat "${entry%:*}"; done
    ;;
  add)
    verify
    last=$(tail -n 1 MANIFEST | cut -d: -f1 | cut -d- -f2)
    segment="segment-$((last + 1))"
    echo "$2" > "$segment"
    echo "$segment:$(checksum "$segment")" >> MANIFEST
    ;;
  reindex)
    rm -f *.*
    for segment in $(ls | grep '^segment-' | sort -V); do echo "$segment:$(checksum "$segment")"; done > MANIFEST
    echo "index rebuilt"
    ;;
  *)
    echo "usage: store.sh list | add TEXT | reindex" >&2
    exit 2
    ;;
esac
