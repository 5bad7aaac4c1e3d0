ZONES = {"local": (400, 50), "national": (700, 125), "overseas": (1900, 475)}
SPECIAL = {611: ("national", 3000, 2500, False), 802: ("overseas", 1400, 900, True), 947: ("local", 23400, 15000, False)}

with open("/app/orders.csv", "w") as file:
    print("id,zone,grams,value,express,billed", file=file)
    for i in range(1, 1501):
        express = i % 7 == 0
        usual = list(ZONES)[i % 3], (0 if express else i % 17) * 1000 + 1 + i * 37 % 998, i * 131 % 14000, express
        zone, grams, value, express = SPECIAL.get(i, usual)
        first, further = ZONES[zone]
        free = zone == "local" and value >= 10000 and not express
        cost = (0 if free else first + further * ((grams - 1) // 1000)) + (900 if grams >= 20000 else 0)
        billed = (cost * 3 + 1) // 2 if express else cost
        print(i, zone, grams, value, "yes" if express else "no", billed, sep=",", file=file)
