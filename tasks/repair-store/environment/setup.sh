set -e
mkdir data
cd data
for segment in 1 2 3 4 5; do
  for n in $(seq $((segment * 8 - 7)) $((segment * 8))); do
    echo "note $n: ticket $((1000 + n * 271 % 8000)) closed"
  done > "segment-$segment"
  echo "segment-$segment:$(md5sum "segment-$segment" | cut -c1-32)" >> MANIFEST
done
gzip segment-2
mv segment-4 segment-4.orig
head -n 5 segment-4.orig > segment-4
