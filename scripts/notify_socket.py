"""Stands in for systemd's NOTIFY_SOCKET: prints what a daemon sends, until it says it is stopping."""

import socket
import sys

with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as listener:
    listener.settimeout(300)
    listener.bind(sys.argv[1])
    notice = ""
    while "STOPPING=1" not in notice:
        notice = listener.recv(4096).decode()
        print(notice.strip(), flush=True)
