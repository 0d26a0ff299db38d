"""The typed HTTP client."""

from biasline.client.client import Client

__all__ = ["Client"]
