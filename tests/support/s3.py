"""An S3 server on loopback, behind a relay that can take it away."""

import subprocess
import sys
from contextlib import contextmanager, suppress

import httpx

from tests.support.ports import free_port
from tests.support.relay import Relay
from tests.support.server import eventually


class Storage:
    def __init__(self, url, relay):
        self._url, self.relay, self._buckets = url, relay, 0
        # With keys given, no client looks for them anywhere else.
        self.environment = {
            "AWS_ENDPOINT_URL": relay.url,
            "AWS_ACCESS_KEY_ID": "test",
            "AWS_SECRET_ACCESS_KEY": "test",
            "AWS_REGION": "us-east-1",
            "AWS_ALLOW_HTTP": "true",
        }

    def new_bucket(self):
        self._buckets += 1
        name = f"bucket{self._buckets}"

        def make():
            with suppress(httpx.TransportError):
                return httpx.put(f"{self._url}/{name}", trust_env=False).is_success

        eventually(make, 90)
        return f"s3://{name}/lab"


@contextmanager
def storage(url=None):
    """moto's server, unless `url` names one on this machine that takes any keys."""
    server = None
    if url is None:
        port = free_port()
        url, command = f"http://127.0.0.1:{port}", ["moto.server", "-H", "127.0.0.1", "-p", port]
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        server = subprocess.Popen([sys.executable, "-m", *map(str, command)], **quiet)
    try:
        with Relay(url) as relay:
            yield Storage(url, relay)
    finally:
        if server:
            server.kill()
            server.wait()
