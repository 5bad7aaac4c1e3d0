#!/bin/bash
set -e
cp /solution/compare.sh /app/compare.sh
