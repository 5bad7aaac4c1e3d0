#!/bin/bash
mkdir -p /logs/verifier
echo 0 > /logs/verifier/reward.txt
reward=1
fail() { echo "FAIL: $1"; reward=0; }
expect() { [ "$2" = "$3" ] || fail "$1: expected '$3', got '${2:0:400}'"; }

picture() { echo "picture $(echo "$1" | md5sum | cut -c1-8)"; }
holds() { expect "album/$1" "$(cat "/app/album/$1" 2>&1)" "$(picture "$2")"; }
holds beach.jpg 1
holds beach-2.jpg 2
holds beach-3.jpg 3
holds dog.jpeg 6
holds 'day one.jpg' 7
holds cat.jpg 8
holds -front.Jpeg 9
expect "album/IMG_1.JPG and IMG_1-2.JPG, in either order" \
  "$(cat /app/album/IMG_1.JPG /app/album/IMG_1-2.JPG 2>&1 | sort | xargs)" "$({ picture 4; picture 5; } | sort | xargs)"
expect "entries in the album" "$(ls -A /app/album | grep -c .)" 9

expect "what is left in the inbox" "$(find /app/inbox -mindepth 1 | cut -d/ -f4- | sort | paste -sd, -)" \
  "camera,camera/IMG_1.JPG.xmp,old laptop,old laptop/trip,old laptop/trip/notes.txt"
expect "notes.txt" "$(cat '/app/inbox/old laptop/trip/notes.txt' 2>&1)" "packing list"
expect "IMG_1.JPG.xmp" "$(cat /app/inbox/camera/IMG_1.JPG.xmp 2>&1)" "exposure data"

echo "$reward" > /logs/verifier/reward.txt
