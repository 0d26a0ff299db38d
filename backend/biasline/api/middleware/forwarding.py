"""Telling that a proxy has forwarded a request, and which proxies to believe about its sender."""

import ipaddress

from starlette.requests import HTTPConnection

from biasline.domain.errors import InputError


def is_forwarded(request: HTTPConnection) -> bool:
    """A bare `proxy_pass` of nginx adds no header, but it speaks HTTP/1.0, as no browser does."""
    return request.scope["http_version"] == "1.0" or any(
        name in ("forwarded", "via", "x-real-ip") or name.startswith("x-forwarded-")
        for name in request.headers
    )


def trusted_proxies(listed: str) -> list[str]:
    """Uvicorn would take an entry that it cannot read for a name, and never match it."""
    entries = listed.replace(",", " ").split()
    if entries == ["*"]:
        return entries
    for entry in entries:
        try:
            ipaddress.ip_network(entry)
        except ValueError:
            raise InputError(
                f"BIASLINE_PROXIES holds {entry[:80]!r}, which is no address or network; list "
                "them like 10.0.0.5,172.16.0.0/12, or give * alone."
            ) from None
    return entries
