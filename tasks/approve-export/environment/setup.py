import sqlite3
from pathlib import Path

Path("/app/out").mkdir()
with sqlite3.connect("/app/invoices.db") as database:
    database.execute("CREATE TABLE invoices (id INTEGER PRIMARY KEY, date TEXT, cents INTEGER)")
    rows = [(i, f"2025-{1 + i % 4:02}-{1 + i % 27:02}", i * 7919 % 50000) for i in range(1, 2001)]
    database.executemany("INSERT INTO invoices VALUES (?, ?, ?)", rows)
