"""HTTP for the client: requests in, typed values or Biasline's own errors out."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from copy import copy
from functools import cache
from typing import Any, TypeVar, cast
from urllib.parse import quote

import httpx
from pydantic import BaseModel, TypeAdapter, ValidationError

from biasline.domain.errors import FieldError, InputError, LimitError, UnreachableError, error_for
from biasline.domain.responses import ErrorBody

T = TypeVar("T")

_adapter = cache(TypeAdapter)

Token = str | Callable[[], str | None] | None
"""A function is asked at each request, so that one client can act for whoever is calling."""


def path_of(collection: str, key: str, action: str = "") -> str:
    # A dot is quoted too, or an id of ".." would name another route.
    return f"/{collection}/{quote(key or ' ', safe='').replace('.', '%2E')}/{action}".rstrip("/")


class Transport:
    def __init__(self, url: str, token: Token, timeout: float | None = None) -> None:
        self.url, self._token = url.rstrip("/"), token
        self._always: dict[str, str | None] = {}
        try:
            parsed = httpx.URL(self.url)
        except httpx.InvalidURL:
            parsed = httpx.URL()
        if parsed.scheme not in ("http", "https") or not parsed.host:
            raise InputError(f"{url!r} is no server address; write it like http://127.0.0.1:8050.")
        is_local = parsed.host in ("127.0.0.1", "localhost", "::1")  # so no proxy, and no gzip
        self._http = httpx.Client(
            base_url=f"{self.url}/api/v1",
            auth=self._sign,
            headers={"Accept-Encoding": "identity"} if is_local else {},
            timeout=httpx.Timeout(timeout, connect=min(5, timeout or 5)),
            trust_env=not is_local,
            verify=parsed.scheme == "http" or httpx.create_ssl_context(),  # reads SSL_CERT_FILE
        )

    def sending(self, **params: str | None) -> "Transport":
        """A copy that shares the connections, and adds these parameters to every request."""
        other = copy(self)
        other._always = self._always | params
        return other

    def close(self) -> None:
        self._http.close()

    def get(self, shape: type[T], path: str, **params: Any) -> T:
        return self.call(shape, "GET", path, params)

    def send(self, shape: type[T], method: str, path: str, body: BaseModel) -> T:
        return self.call(shape, method, path, {}, json=body.model_dump(mode="json"))

    def do(self, method: str, path: str, params: dict[str, Any] | None = None, **body: Any) -> None:
        with self.open(method, path, params or {}, **body):
            pass

    def call(
        self, shape: type[T], method: str, path: str, params: dict[str, Any], **body: Any
    ) -> T:
        with self.open(method, path, params, **body) as response:
            try:
                return cast(T, _adapter(cast(Any, shape)).validate_json(response.read()))
            except ValidationError:
                raise self._not_biasline() from None

    @contextmanager
    def open(
        self, method: str, path: str, params: dict[str, Any], **body: Any
    ) -> Iterator[httpx.Response]:
        """A successful response, not yet read."""
        given = {k: v for k, v in (*self._always.items(), *params.items()) if v is not None}
        try:
            with self._http.stream(method, path, params=given, **body) as response:
                if not response.is_success:
                    try:
                        fault = ErrorBody.model_validate_json(response.read()).error
                    except ValidationError:
                        raise self._foreign_error(response.status_code) from None
                    if fault.field and fault.problem:
                        raise FieldError(fault.message, fault.field, fault.problem)
                    raise error_for(fault.code, fault.message)
                yield response
        except httpx.TransportError as error:
            raise self._no_connection(error) from None

    def _sign(self, request: httpx.Request) -> httpx.Request:
        if token := (self._token() if callable(self._token) else self._token or ""):
            request.headers["Authorization"] = f"Bearer {quote(token.strip())}"
        return request

    def _no_connection(self, error: httpx.TransportError) -> UnreachableError:
        if "CERTIFICATE_VERIFY_FAILED" in str(error):
            return UnreachableError(
                f"The certificate of {self.url} cannot be verified; if your own authority issued "
                "it, set SSL_CERT_FILE to that authority's certificate."
            )
        return UnreachableError(
            f"No Biasline server answers at {self.url}; start one with `biasline serve`, or "
            "set BIASLINE_URL to where it runs."
        )

    def _foreign_error(self, status: int) -> InputError:
        """For an error page that Biasline did not write."""
        if status == 413:
            return LimitError(
                f"The request is over the body limit of the proxy at {self.url}; have it raised "
                "to 64 MB (client_max_body_size in nginx)."
            )
        if status in (502, 503, 504):
            return UnreachableError(
                f"The proxy at {self.url} has no answer from Biasline ({status}); check that "
                "`biasline serve` runs behind it, and that the proxy waits long enough."
            )
        return self._not_biasline()

    def _not_biasline(self) -> UnreachableError:
        return UnreachableError(
            f"What answers at {self.url} is not Biasline; start `biasline serve` and set "
            "BIASLINE_URL to its address, with any path prefix."
        )
