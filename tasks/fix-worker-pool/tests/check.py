import os
import sys
import threading
import time

failed = False


def expect(what, got, wanted):
    global failed
    if got != wanted:
        failed = True
        print(f"FAIL: {what}: expected {wanted!r:.300}, got {got!r:.300}")


def within_time(what, action, wanted):
    outcome = ["no result after 5 seconds"]

    def attempt():
        try:
            outcome[0] = action()
        except BaseException as error:
            outcome[0] = f"raised {error!r}"

    before = set(threading.enumerate())
    thread = threading.Thread(target=attempt, daemon=True)
    thread.start()
    thread.join(5)
    expect(what, outcome[0], wanted)
    if thread.is_alive():
        os._exit(1)
    expect(f"threads left after {what}", len(set(threading.enumerate()) - before), 0)


def until_error(function, items):
    seen = []
    try:
        for result in parallel_map(function, items, 3):
            seen.append(result)
    except BaseException as error:
        seen.append(repr(error))
    return seen


def slow_first(n):
    time.sleep(0.1 if n == 0 else 0)
    return sys.exit(7) if n == "exit" else 6 // (3 - n)


def broken_source():
    yield from [0, 1]
    raise KeyError("source")


def most_at_once():
    together = threading.Barrier(3, timeout=2)
    running, counts = set(), []

    def meet(n):
        running.add(n)
        together.wait()
        time.sleep(0.02)
        counts.append(len(running))
        running.remove(n)

    list(parallel_map(meet, range(9), 3))
    return max(counts)


def stays_lazy():
    taken = []

    def long_source():
        for n in range(1000):
            taken.append(n)
            yield n

    results = parallel_map(lambda n: time.sleep(0.02), long_source(), 2)
    for _ in range(3):
        next(results)
    time.sleep(0.2)
    lazy = len(taken) <= 3 + 4
    next(results)
    results.close()
    return lazy


def refuses_at_once():
    try:
        parallel_map(str, [], 0)
    except ValueError:
        return True
    return False


sys.path.insert(0, "/app")
try:
    from pool import parallel_map
except Exception as error:
    sys.exit(f"FAIL: importing parallel_map from /app/pool.py raised {error!r}")

odd = [None, ValueError("a value"), 0]
within_time("100 items", lambda: list(parallel_map(str, range(100), 3)), [str(n) for n in range(100)])
within_time("no items", lambda: list(parallel_map(str, [], 3)), [])
within_time("None and an exception as values", lambda: list(parallel_map(lambda x: x, odd, 2)), odd)
within_time("a slow first call", lambda: until_error(slow_first, [0, 1, 2]), [2, 3, 6])
within_time("a call that raises", lambda: until_error(lambda n: {1: "a"}[n], [1, 2, 1]), ["a", "KeyError(2)"])
within_time("a call that exits", lambda: until_error(slow_first, [0, "exit", 1]), [2, "SystemExit(7)"])
within_time("items that raise", lambda: until_error(slow_first, broken_source()), [2, 3, "KeyError('source')"])
within_time("calls at once with 3 workers", most_at_once, 3)
within_time("taking at most 2 * workers items ahead, then closing", stays_lazy, True)
within_time("ValueError at the call for 0 workers", refuses_at_once, True)

# A plain exit would wait for threads that were left behind.
os._exit(failed)
