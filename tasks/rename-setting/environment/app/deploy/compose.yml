services:
  web:
    environment:
      DB_HOST: ${DB_HOST}
      DB_HOSTNAME_CHECK: strict
