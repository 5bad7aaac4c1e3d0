#!/bin/bash
set -e
sed -i 's/^port = .*/port = 9090/' /app/server.conf
