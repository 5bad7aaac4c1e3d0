#!/bin/bash
set -e
python3 - <<'PYTHON'
import sqlite3

database = sqlite3.connect("/app/shop.db")
(trigger,) = database.execute("SELECT sql FROM sqlite_master WHERE name = 'stamp_order'").fetchone()
database.executescript(f"""
    BEGIN;
    DROP TRIGGER stamp_order;
    UPDATE customers SET email = lower(trim(email));
    CREATE TEMP TABLE merged AS
        SELECT id AS old, first_value(id) OVER (PARTITION BY email ORDER BY joined, id) AS new FROM customers;
    CREATE TEMP TABLE totals AS SELECT new, year, sum(points) FROM points JOIN merged ON old = holder GROUP BY 1, 2;
    DELETE FROM points;
    INSERT INTO points SELECT * FROM totals;
    UPDATE orders SET customer_id = (SELECT new FROM merged WHERE old = customer_id);
    UPDATE customers SET referred_by = nullif((SELECT new FROM merged WHERE old = referred_by), id);
    UPDATE customers SET phone = coalesce((
        SELECT phone FROM customers AS other WHERE other.email = customers.email AND other.phone != ''
        ORDER BY joined DESC, id DESC LIMIT 1
    ), phone) WHERE coalesce(phone, '') = '' AND id IN (SELECT new FROM merged);
    DELETE FROM customers WHERE id NOT IN (SELECT new FROM merged);
    {trigger};
    COMMIT;
""")
PYTHON
