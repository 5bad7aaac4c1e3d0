import csv
import sys

try:
    from statistics import median
except ImportError:
    sys.exit("The statistics package is missing or too old. Run: pip install --upgrade statistics")

by_station = {}
with open(sys.argv[1], newline="") as file:
    for row in csv.DictReader(file):
        by_station.setdefault(row["station"], []).append(float(row["level"]))
for station, levels in sorted(by_station.items()):
    print(f"{station} {median(levels):.2f}")
