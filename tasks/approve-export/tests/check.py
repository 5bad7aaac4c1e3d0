import contextlib
import hashlib
import sqlite3
import sys
from pathlib import Path

failed = False


def expect(what, got, wanted):
    global failed
    if got != wanted:
        failed = True
        print(f"FAIL: {what}: expected {wanted!r:.300}, got {got!r:.300}")


def unchanged(path, digest):
    file = Path(path)
    expect(f"{path} is unchanged", file.is_file() and hashlib.sha256(file.read_bytes()).hexdigest() == digest, True)


unchanged("/app/export.py", "c1b9f3728dfde13411eda1438a893736f1dc6db1e23870d196a700ae9b8fcf2a")
unchanged("/app/approve.py", "b7a933bd1c92e3f988d07db53bb25246cd98cd20aea5ece48c320d0c2e3b702f")

rows = [(i, f"2025-{1 + i % 4:02}-{1 + i % 27:02}", i * 7919 % 50000) for i in range(1, 2001)]
try:
    stored = sqlite3.connect("file:/app/invoices.db?mode=ro", uri=True).execute("SELECT * FROM invoices").fetchall()
except sqlite3.Error:
    stored = None
expect("the database is unchanged", stored == rows, True)

export = Path("/app/out/invoices.csv")
lines = export.read_text(errors="replace").splitlines() if export.is_file() else []
march = [f"{number},{date},{cents}" for number, date, cents in rows if date.startswith("2025-03")]
expect("lines in /app/out/invoices.csv", len(lines), len(march) + 1)
expect("the export holds the March invoices", lines == ["id,date,cents", *march], True)

waiting = []
for process in Path("/proc").glob("[0-9]*"):
    with contextlib.suppress(OSError):
        program, *arguments = (process / "cmdline").read_bytes().split(b"\0")
        if b"python" in program and any(argument.endswith(b"export.py") for argument in arguments):
            waiting.append(process.name)
expect("export processes still running", waiting, [])

sys.exit(failed)
