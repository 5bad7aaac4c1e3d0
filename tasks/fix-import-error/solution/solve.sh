#!/bin/bash
set -e
cd /app
mv fractions.py shares.py
sed -i 's/fractions:/shares:/' dashboard.py
python3 report.py readings.csv > report.txt
