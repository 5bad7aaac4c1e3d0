#!/bin/bash
set -e
cd /app
gunzip data/segment-2.gz
mv data/segment-4.orig data/segment-4
./store.sh add "audit done"
