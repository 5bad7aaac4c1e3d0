FROM python:3.13-slim-bookworm
WORKDIR /app
COPY setup.sh /tmp/setup.sh
RUN bash /tmp/setup.sh && rm /tmp/setup.sh
