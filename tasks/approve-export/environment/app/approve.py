import socket
import sys

with socket.socket(socket.AF_UNIX) as connection:
    if connection.connect_ex(f"\0export-{sys.argv[1]}"):
        sys.exit("No export is waiting for that code")
print("Approved")
