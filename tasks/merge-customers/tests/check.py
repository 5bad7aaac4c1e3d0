import runpy
import sqlite3
import sys
from collections import Counter

failed = False


def expect(what, got, wanted):
    global failed
    if got != wanted:
        failed = True
        print(f"FAIL: {what}: expected {wanted!r:.300}, got {got!r:.300}")


def same_rows(what, query, wanted):
    try:
        got = Counter(sqlite3.connect("file:/app/shop.db?mode=rw", uri=True).execute(query))
    except sqlite3.Error as error:
        sys.exit(f"FAIL: reading {what} from /app/shop.db: {error}")
    missing, extra = list(Counter(wanted) - got), list(got - Counter(wanted))
    expect(f"{what}: {len(missing)} rows missing and {len(extra)} unexpected; first of each", extra[:1], missing[:1])


original = runpy.run_path("/tests/original.py")["create"](":memory:")
groups = {}
for row in original.execute("SELECT * FROM customers ORDER BY joined, id"):
    groups.setdefault(row[1].strip().lower(), []).append(row)
survivor = {row[0]: group[0][0] for group in groups.values() for row in group}

customers = []
for email, group in groups.items():
    number, _, phone, joined, referrer = group[0]
    phone = phone or next((row[2] for row in reversed(group) if row[2]), phone)
    referrer = survivor.get(referrer)
    customers.append((number, email, phone, joined, None if referrer == number else referrer))
orders = [(number, survivor[owner], *rest) for number, owner, *rest in original.execute("SELECT * FROM orders")]
points = Counter()
for holder, year, amount in original.execute("SELECT * FROM points"):
    points[survivor[holder], year] += amount

same_rows("customers", "SELECT * FROM customers", customers)
same_rows("orders", "SELECT * FROM orders", orders)
same_rows("points", "SELECT * FROM points", [(*key, amount) for key, amount in points.items()])

# Layout may differ in a trigger or table that was dropped and made again.
schema = """SELECT name, lower(replace(replace(replace(sql, ' ', ''), char(10), ''), '"', ''))
    FROM sqlite_master WHERE name NOT LIKE 'sqlite%'"""
same_rows("the schema", schema, original.execute(schema).fetchall())

sys.exit(failed)
