FROM python:3.13-slim-bookworm
WORKDIR /app
COPY app/ /app/
RUN chmod +x publish.sh
RUN printf 'title=Island Ferries\r\ntheme=harbour\r\n' > site.conf
