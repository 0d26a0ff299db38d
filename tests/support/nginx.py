"""A real nginx on a free loopback port, configured as docs/proxy.md says."""

import os
import re
import shutil
import socket
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import urlsplit

from tests.support.ports import free_port
from tests.support.server import eventually

PREFIX = "/tools/biasline"

_MANUAL = Path(__file__).parents[2] / "docs" / "proxy.md"
_CONFIG = """
daemon off;
master_process off;
pid nginx.pid;
error_log stderr crit;
events {{}}
http {{
    access_log off;
    client_body_temp_path body;
    proxy_temp_path proxy;
    fastcgi_temp_path fastcgi;
    uwsgi_temp_path uwsgi;
    scgi_temp_path scgi;
    server {{
        listen 127.0.0.1:{port}{tls};
        location / {{ default_type text/html; return 200 "<h1>Another application</h1>"; }}
        {locations}
    }}
}}
"""


def find_nginx():
    return shutil.which("nginx", path=f"{os.environ['PATH']}{os.pathsep}/usr/sbin")


def documented_location(upstream, prefix=PREFIX, strips=True):
    """The manual's block, for the server at the URL `upstream`."""
    [block] = re.findall(r"```nginx\n(.*?)```", _MANUAL.read_text(), re.DOTALL)
    target = f"http://{urlsplit(upstream).netloc}{'/' * strips}"
    block, count = re.subn(r"(?<=proxy_pass )\S+/;", f"{target};", block)
    assert count == 1
    return block.replace(PREFIX, prefix)


def self_signed(folder):
    """One file with a certificate for 127.0.0.1 and its key."""
    key, certificate = folder / "key.pem", folder / "certificate.pem"
    command = "openssl req -x509 -nodes -newkey rsa:2048 -days 2 -subj /CN=tests"
    names = ["-addext", "subjectAltName=IP:127.0.0.1"]
    files = ["-keyout", key, "-out", certificate]
    subprocess.run([*command.split(), *names, *files], check=True, capture_output=True)
    certificate.write_text(certificate.read_text() + key.read_text())
    return certificate


@contextmanager
def running(program, *locations, certificate=None):
    """Yields the proxy's origin. Outside `locations`, another application answers."""
    port = free_port()
    tls = certificate and f" ssl; ssl_certificate {certificate}; ssl_certificate_key {certificate}"
    with tempfile.TemporaryDirectory() as folder:
        config = Path(folder) / "nginx.conf"
        config.write_text(_CONFIG.format(port=port, tls=tls or "", locations="\n".join(locations)))
        process = subprocess.Popen([program, "-p", folder, "-c", config, "-e", "stderr"])

        def is_listening():
            assert process.poll() is None, "nginx did not start"
            with socket.socket() as probe:
                return probe.connect_ex(("127.0.0.1", port)) == 0

        try:
            eventually(is_listening, 30)
            yield f"{'https' if tls else 'http'}://127.0.0.1:{port}"
        finally:
            process.terminate()
            process.wait(30)
