"""The parts of `make check-install`."""
