import csv
import importlib

WIDGETS = [("above 5 m", "fractions:as_percent")]

with open("/app/readings.csv", newline="") as file:
    levels = [float(row["level"]) for row in csv.DictReader(file)]
for label, widget in WIDGETS:
    module, function = widget.split(":")
    show = getattr(importlib.import_module(module), function)
    print(label, show(sum(level > 5 for level in levels), len(levels)))
