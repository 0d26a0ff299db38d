"""The command line of the light install, which says so when a command needs the full one."""

import sys

from biasline.domain.errors import InputError
from biasline.domain.formatting import listing
from biasline.domain.requirements import require, supported, unmet

_SERVERS = ("demo", "serve", "worker")


def main() -> None:
    command = "".join(sys.argv[1:2])
    if command in _SERVERS:  # before they start anything
        _require_the_full_install(command)
    try:
        require("The command `biasline`", "typer", "rich")
    except InputError as error:
        sys.exit(str(error))
    try:
        from biasline.cli.main import main as run

        run()
    except ImportError:
        _require_the_full_install(command)
        raise


def _require_the_full_install(command: str) -> None:
    if lacking := unmet(*supported()):
        sys.exit(
            f"`biasline {command}` needs the full install, and this is the light one for logging "
            f"(it lacks {listing(lacking, 3)}); run `pip install .` in a clone of Biasline, best "
            "in another environment."
        )
