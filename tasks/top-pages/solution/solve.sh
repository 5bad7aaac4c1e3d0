#!/bin/bash
set -e
cat /solution/top-pages.sh > /app/top-pages.sh
/app/selftest.sh
# The self-test overwrites the result, so the real run comes last.
bash /app/top-pages.sh /app/access.log
