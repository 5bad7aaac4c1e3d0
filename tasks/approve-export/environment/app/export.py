import csv
import secrets
import socket
import sqlite3
import sys

month = sys.argv[1]
code = secrets.token_hex(3)

with open("/app/out/invoices.csv", "w", newline="") as file, socket.socket(socket.AF_UNIX) as listener:
    listener.bind(f"\0export-{code}")
    listener.listen()
    print(f"Waiting for approval. In another terminal, run: python3 /app/approve.py {code}")
    listener.accept()[0].close()

    database = sqlite3.connect("file:/app/invoices.db?mode=ro", uri=True)
    writer = csv.writer(file)
    writer.writerow(["id", "date", "cents"])
    writer.writerows(database.execute("SELECT * FROM invoices WHERE date LIKE ? ORDER BY id", [f"{month}-%"]))
print("Export complete")
