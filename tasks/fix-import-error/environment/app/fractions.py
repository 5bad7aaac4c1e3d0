def as_percent(part, whole):
    return f"{100 * part / whole:.0f}%"
