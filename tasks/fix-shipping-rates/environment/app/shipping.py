ZONES = {"local": (400, 50), "national": (700, 125), "overseas": (1900, 475)}


def quote(zone, grams, value, express):
    """The shipping cost in cents, for goods of this weight (at least 1 g) and value in cents."""
    first, further = ZONES[zone]
    cost = first + further * (grams // 1000)
    if grams > 20000:
        cost += 900
    if express:
        return round(cost * 1.5)
    if zone == "local" and value >= 10000:
        return 0
    return cost
