echo "syncing suppliers to $DB_HOST"
