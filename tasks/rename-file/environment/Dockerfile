FROM python:3.13-slim-bookworm
WORKDIR /app
RUN echo 'Ship on Friday.' > draft.txt
