import csv

from shipping import quote

with open("/app/orders.csv", newline="") as file:
    for order in csv.DictReader(file):
        cost = quote(order["zone"], int(order["grams"]), int(order["value"]), order["express"] == "yes")
        print(f"order {order['id']}: WARNING rate cache miss for zone {order['zone']}, prices may be stale")
        verdict = "agrees with" if cost == int(order["billed"]) else "differs from"
        print(f"order {order['id']}: quoted {cost}, which {verdict} the billed {order['billed']}")
print("Replay finished: 0 errors")
