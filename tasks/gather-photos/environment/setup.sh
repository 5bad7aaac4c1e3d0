set -e
mkdir -p album inbox/phone inbox/camera/2024 'inbox/old laptop/trip' inbox/camera/.trash inbox/scans.jpg
photo() { echo "picture $(echo "$2" | md5sum | cut -c1-8)" > "$1"; }
photo album/beach.jpg 1
photo album/beach-2.jpg 2
photo inbox/phone/beach.jpg 3
photo inbox/camera/2024/IMG_1.JPG 4
photo inbox/camera/IMG_1.JPG 5
photo inbox/camera/.trash/dog.jpeg 6
photo 'inbox/old laptop/trip/day one.jpg' 7
photo 'inbox/old laptop/copy of beach.jpg' 1
photo inbox/phone/cat.jpg 8
photo 'inbox/old laptop/cat.jpg' 8
photo inbox/scans.jpg/-front.Jpeg 9
echo "packing list" > 'inbox/old laptop/trip/notes.txt'
echo "exposure data" > inbox/camera/IMG_1.JPG.xmp
