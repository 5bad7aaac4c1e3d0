#!/bin/bash
set -e
cd /app
./release.sh clean
rm -f dist/*
echo 2.4.0 > VERSION
./release.sh build
./release.sh check
rm -r work dist/check.log
