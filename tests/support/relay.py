"""A relay in front of a test server, whose connections can be made to drop."""

import socket
import threading
from contextlib import suppress


class Relay:
    """Cuts the connection each time that the bytes sent pass an entry of `drop_after`."""

    def __init__(self, url, drop_after=(), is_up=True):
        self.target = ("127.0.0.1", int(url.rpartition(":")[2]))
        self.drop_after, self.is_up, self.sent = list(drop_after), is_up, 0
        self.listener = socket.create_server(("127.0.0.1", 0))
        self.url = f"http://127.0.0.1:{self.listener.getsockname()[1]}"
        threading.Thread(target=self._accept, daemon=True).start()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.listener.shutdown(socket.SHUT_RDWR)
        self.listener.close()

    def _accept(self):
        with suppress(OSError):
            while True:
                near, _ = self.listener.accept()
                far = socket.create_connection(self.target)
                for end in (near, far):
                    end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                for ends in ((near, far, True), (far, near, False)):
                    threading.Thread(target=self._pump, args=ends, daemon=True).start()

    def _pump(self, source, sink, is_request):
        with suppress(OSError):
            while (piece := source.recv(1 << 14)) and self.is_up:
                self.sent += len(piece) * is_request
                if is_request and self.drop_after and self.sent > self.drop_after[0]:
                    self.drop_after.pop(0)
                    break
                sink.sendall(piece)
        with suppress(OSError):
            sink.shutdown(socket.SHUT_RDWR)
        source.close()
