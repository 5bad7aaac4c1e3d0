#!/bin/bash
set -e
cd /app
{
  printf 'from collections import deque\nfrom concurrent.futures import ThreadPoolExecutor\n\n\n'
  sed -n '/^def parallel_map/,/raise ValueError(/p' pool.py
  cat <<'PYTHON'
    return _results(function, items, workers)


def _results(function, items, workers):
    pending = deque()
    source = iter(items)
    stop = None
    with ThreadPoolExecutor(workers) as pool:
        while True:
            while stop is None and len(pending) < 2 * workers:
                try:
                    pending.append(pool.submit(function, next(source)))
                except BaseException as error:
                    stop = error
            if not pending:
                break
            yield pending.popleft().result()
    if not isinstance(stop, StopIteration):
        raise stop
PYTHON
} > /tmp/pool.py
mv /tmp/pool.py pool.py
