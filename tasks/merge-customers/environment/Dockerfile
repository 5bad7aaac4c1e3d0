FROM python:3.13-slim-bookworm
WORKDIR /app
COPY setup.py /tmp/setup.py
RUN python3 /tmp/setup.py && rm /tmp/setup.py
