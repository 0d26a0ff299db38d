"""The faults are what they claim to be: a killed service is gone, and can start again at once."""

import socket

import pytest

from tests.support.deployment import Deployment

pytestmark = pytest.mark.drill


def test_a_killed_server_has_given_up_its_port(tmp_path):
    with Deployment(tmp_path) as deployment:
        server = deployment.serve()
        for _ in range(3):
            server.kill()
            socket.create_server(("127.0.0.1", deployment.port)).close()
            server.start()
            deployment.await_ready(server)
            assert deployment.client.ready().status == "ready"
