FROM python:3.13-slim-bookworm
WORKDIR /app
COPY app/ /app/
RUN chmod +x ctl
RUN mkdir run && echo 1 > run/service.pid
