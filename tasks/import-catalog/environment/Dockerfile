FROM python:3.13-slim-bookworm
WORKDIR /app
COPY app/ /app/
RUN chmod +x import.sh
COPY setup.sh /tmp/setup.sh
RUN bash /tmp/setup.sh && rm /tmp/setup.sh
