"""A stand-in for PyTorch's index, on loopback.

uv's address for that index cannot be changed, so the stand-in is its HTTPS proxy. It answers every
request itself and passes none on.
"""

import socketserver
import ssl
import subprocess
import threading
import zipfile
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler
from urllib.parse import quote


def write_torch(folder, version, tag="py3-none-any"):
    """A wheel that has nothing but its name and version."""
    path, info = folder / f"torch-{version}-{tag}.whl", f"torch-{version}.dist-info"
    with zipfile.ZipFile(path, "w") as wheel:
        wheel.writestr(
            f"{info}/METADATA", f"Metadata-Version: 2.1\nName: torch\nVersion: {version}\n"
        )
        wheel.writestr(f"{info}/WHEEL", f"Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: {tag}\n")
        wheel.writestr(f"{info}/RECORD", f"{info}/METADATA,,\n{info}/WHEEL,,\n{info}/RECORD,,\n")
    return path


def _certify(folder, name, subject, *more):
    key = ("-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes")
    files = ("-keyout", f"{name}.key", "-out", f"{name}.pem")
    command = ["openssl", "req", "-x509", *key, *files, "-subj", f"/CN={subject}", *more]
    subprocess.run(command, cwd=folder, check=True, capture_output=True)


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_CONNECT(self):
        index = self.server
        index.connections += 1
        if index.behaviour == "hangs":
            index.closing.wait()
            self.close_connection = True
        elif index.behaviour == "refuses":
            self.send_error(403)
        else:
            self.send_response(200)
            self.end_headers()
            context = index.context(self.path.partition(":")[0])
            self.request = context.wrap_socket(self.request, server_side=True)
            self.setup()

    def do_GET(self):
        wheel = self.server.wheel
        is_wheel = self.path.endswith(".whl")
        page = f'<a href="/{quote(wheel.name)}">{wheel.name}</a>'.encode()
        body = wheel.read_bytes() if is_wheel else page
        self.send_response(200)
        self.send_header("Content-Type", "application/zip" if is_wheel else "text/html")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(body)

    do_HEAD = do_GET

    def handle(self):
        with suppress(OSError):
            super().handle()

    def log_message(self, *_):
        pass


class _Index(socketserver.ThreadingTCPServer):
    daemon_threads = True

    def __init__(self, folder, version, behaviour):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.folder, self.behaviour, self.connections = folder, behaviour, 0
        self.wheel, self.closing = write_torch(folder, version), threading.Event()
        self._certifying = threading.Lock()
        _certify(folder, "authority", "stand-in")
        self.variables = {
            "HTTPS_PROXY": f"http://127.0.0.1:{self.server_address[1]}",
            "SSL_CERT_FILE": str(folder / "authority.pem"),
        }

    def context(self, host):
        signed = ("-CA", "authority.pem", "-CAkey", "authority.key")
        leaf = ("-addext", f"subjectAltName=DNS:{host}", "-addext", "basicConstraints=CA:FALSE")
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        with self._certifying:
            _certify(self.folder, "host", host, *signed, *leaf)
            context.load_cert_chain(self.folder / "host.pem", self.folder / "host.key")
        return context


@contextmanager
def torch_index(folder, version, behaviour):
    """It `serves` that version, `refuses` to connect, or `hangs`."""
    folder.mkdir()
    with _Index(folder, version, behaviour) as index:
        threading.Thread(target=index.serve_forever, daemon=True).start()
        try:
            yield index
        finally:
            index.closing.set()
            index.shutdown()
