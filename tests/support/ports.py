"""Ports for the servers that tests start."""

import secrets
import socket
from contextlib import suppress

# Below the range from which the kernel gives ports to outgoing connections and to `--port 0`.
# There, another test could take a port while its server restarts.
_PORTS = range(20_000, 32_000)


def free_port():
    while True:
        with suppress(OSError), socket.create_server(("127.0.0.1", secrets.choice(_PORTS))) as free:
            return free.getsockname()[1]
