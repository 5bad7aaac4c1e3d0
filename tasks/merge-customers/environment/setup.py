import sqlite3


def create(path):
    database = sqlite3.connect(path)
    database.executescript("""
        CREATE TABLE customers (
            id INTEGER PRIMARY KEY, email TEXT NOT NULL, phone TEXT, joined TEXT NOT NULL,
            referred_by INTEGER REFERENCES customers ON DELETE SET NULL
        );
        CREATE TABLE orders (
            id INTEGER PRIMARY KEY, customer_id INTEGER NOT NULL REFERENCES customers ON DELETE CASCADE,
            cents INTEGER NOT NULL, changed TEXT NOT NULL
        );
        CREATE TABLE points (
            holder INTEGER REFERENCES customers ON DELETE CASCADE, year INTEGER, points INTEGER NOT NULL,
            PRIMARY KEY (holder, year) ON CONFLICT REPLACE
        );
        CREATE TRIGGER stamp_order AFTER UPDATE OF customer_id, cents ON orders BEGIN
            UPDATE orders SET changed = datetime('now') WHERE id = new.id;
        END;
    """)
    for i in range(1, 401):
        email = f"user{i * i % 331 if i % 5 else i % 60}@example.com"
        email = email.upper() if i % 7 == 0 else f" {email} " if i % 11 == 0 else email
        phone = None if i % 3 == 0 else "" if i % 13 == 0 else f"555-{i:04}"
        referrer = 331 - i if i % 50 == 2 and i < 331 else i * 17 % 400 + 1 if i % 4 == 0 else None
        row = i, email, phone, f"2023-{1 + i * 5 % 7:02}-01", referrer
        database.execute("INSERT INTO customers VALUES (?, ?, ?, ?, ?)", row)
        database.execute("INSERT INTO points VALUES (?, ?, ?)", (i, 2023 + i % 3, i * 3 % 97))
    for i in range(1, 1501):
        row = i, i * 31 % 400 + 1, i * 7919 % 20000, f"2024-01-{1 + i % 28:02} 12:00:00"
        database.execute("INSERT INTO orders VALUES (?, ?, ?, ?)", row)
    database.commit()
    return database


if __name__ == "__main__":
    create("/app/shop.db").close()
