import subprocess
import sys

failed = False


def expect(what, got, wanted):
    global failed
    if got != wanted:
        failed = True
        print(f"FAIL: {what}: expected {wanted!r:.300}, got {got!r:.300}")


def run(*arguments):
    try:
        done = subprocess.run([sys.executable, *arguments], cwd="/app", capture_output=True, text=True, timeout=20)
    except subprocess.TimeoutExpired:
        sys.exit(f"FAIL: python3 {' '.join(arguments):.100} did not finish in 20 seconds")
    return (done.stdout if done.returncode == 0 else done.stderr[-300:]).strip()


CASES = [
    (("local", 1, 500, False), 400),
    (("local", 1000, 9999, False), 400),
    (("local", 1001, 500, False), 450),
    (("national", 7000, 20000, False), 1450),
    (("national", 19999, 500, False), 3075),
    (("national", 20000, 500, False), 3975),
    (("national", 1500, 500, True), 1238),
    (("national", 3500, 500, True), 1613),
    (("overseas", 21500, 500, True), 19163),
    (("local", 500, 10000, False), 0),
    (("local", 500, 10000, True), 600),
    (("local", 20000, 10000, False), 900),
    (("local", 30500, 12000, True), 4200),
]
for order, cents in CASES:
    expect(f"quote{order}", run("-c", f"from shipping import quote; print(format(quote{order}, 'g'))"), str(cents))

sys.exit(failed)
