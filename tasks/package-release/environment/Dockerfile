FROM python:3.13-slim-bookworm
WORKDIR /app
COPY app/ /app/
RUN chmod +x release.sh
RUN ./release.sh build
