FROM python:3.13-slim-bookworm
WORKDIR /app
COPY app/ /app/
RUN mkdir deploy/jobs && echo 'run: check --host $DB_HOST' > 'deploy/jobs/nightly check.yml'
