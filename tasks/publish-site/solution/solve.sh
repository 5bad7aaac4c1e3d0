#!/bin/bash
set -e
cd /app
tr -d '\r' < site.conf > /tmp/site.conf
mv /tmp/site.conf site.conf
./publish.sh
