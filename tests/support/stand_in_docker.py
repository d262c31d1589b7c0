"""Stands in for the `docker` command. `compose up` leads ES_PORT to the server at STAND_IN_TARGET.

Each call goes to `calls` in STAND_IN_FOLDER. With no target, the container exits at once.
"""

import json
import os
import select
import signal
import socket
import socketserver
import sys
from pathlib import Path
from urllib.parse import urlsplit

FOLDER, TARGET = Path(os.environ["STAND_IN_FOLDER"]), urlsplit(os.environ.get("STAND_IN_TARGET", ""))
PID = FOLDER / "pid"


class Relay(socketserver.BaseRequestHandler):
    def handle(self):
        with socket.create_connection((TARGET.hostname, TARGET.port)) as server:
            other = {server: self.request, self.request: server}
            while data := (source := select.select(list(other), [], [])[0][0]).recv(65536):
                other[source].sendall(data)


def up():
    relay = socketserver.ThreadingTCPServer(("127.0.0.1", int(os.environ["ES_PORT"])), Relay)
    if child := os.fork():
        PID.write_text(str(child))
    else:
        for stream in range(3):
            os.dup2(os.open(os.devnull, os.O_RDWR), stream)
        relay.serve_forever()


def main(words):
    variables = {name: value for name, value in os.environ.items() if name.startswith("ES_")}
    with (FOLDER / "calls").open("a") as calls:
        print(json.dumps({"words": words, "cwd": str(Path.cwd()), "variables": variables}), file=calls)
    if words == ["info"] and os.environ["DOCKER_HOST"] == "stand-in://stopped":
        sys.exit("Cannot connect to the Docker daemon")
    if "up" in words and TARGET.port:
        up()
    elif "ps" in words and not PID.exists():
        print("0123456789ab")
    elif "logs" in words:
        print("unknown setting [example]")
    elif "down" in words and PID.exists():
        os.kill(int(PID.read_text()), signal.SIGKILL)


main(sys.argv[1:])
