"""Links. Pages name paths without the server's prefix, and it is added here."""

from typing import Any

import flask
from dash import html


def at(address: str) -> str:
    """Where the browser finds one of our paths. Any other address stays as it is."""
    # The renderer fills pages outside a request, and keeps none of their links.
    prefix = flask.request.script_root if flask.has_request_context() else ""
    # Someone may paste a path from the address bar; none of ours starts like the prefix.
    is_bare = address.startswith("/") and not address.startswith(f"{prefix}/")
    return prefix + address if is_bare else address


def link(children: Any, href: str | None = None, **attributes: Any) -> Any:
    return html.A(children, href=href and at(href), **attributes)
