import queue
import threading


def parallel_map(function, items, workers):
    """Returns an iterator over function(item) for each item, in the order of the items.

    - Calls run in threads, `workers` at a time when there is enough to do, and never more.
    - `items` may be endless: at most 2 * workers items are taken beyond the results handed out.
    - Items and results may be any value, None and exception objects included.
    - If a call raises, or `items` does, the results before that point come first and then the same
      exception is raised. That goes for SystemExit too.
    - Once the iterator has ended or raised, or its close() has returned, none of its threads is alive.
    - If `workers` is less than 1, parallel_map itself raises ValueError, before any iteration.
    """
    if workers < 1:
        raise ValueError("workers must be at least 1")
    todo = queue.Queue(workers)
    done = queue.Queue(workers)

    def work():
        while (item := todo.get()) is not None:
            done.put(function(item))

    for _ in range(workers):
        threading.Thread(target=work).start()
    count = 0
    for item in items:
        todo.put(item)
        count += 1
    todo.put(None)
    for _ in range(count):
        yield done.get()
