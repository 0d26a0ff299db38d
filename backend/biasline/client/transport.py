"""HTTP for the client: requests in, typed values or Biasline's own errors out."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any, TypeVar, cast

import httpx
from pydantic import TypeAdapter, ValidationError

from biasline.domain.errors import InputError, UnreachableError, error_for
from biasline.domain.resources import ErrorBody

T = TypeVar("T")

_adapter = cache(TypeAdapter)


class Transport:
    def __init__(self, url: str, token: str | None, timeout: float | None = None) -> None:
        self.url = url.rstrip("/")
        try:
            parsed = httpx.URL(self.url)
        except httpx.InvalidURL:
            parsed = httpx.URL()
        if parsed.scheme not in ("http", "https") or not parsed.host:
            raise InputError(f"{url!r} is no server address; write it like http://127.0.0.1:8050.")
        self._http = httpx.Client(
            base_url=f"{self.url}/api/v1",
            headers={"Authorization": f"Bearer {token}"} if token else {},
            timeout=httpx.Timeout(timeout, connect=min(5, timeout or 5)),
            trust_env=parsed.host not in ("127.0.0.1", "localhost", "::1"),  # no proxy for those
        )

    def close(self) -> None:
        self._http.close()

    def get(self, shape: type[T], path: str, **params: Any) -> T:
        return self.call(shape, "GET", path, params)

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
        given = {name: value for name, value in params.items() if value is not None}
        try:
            with self._http.stream(method, path, params=given, **body) as response:
                if not response.is_success:
                    try:
                        fault = ErrorBody.model_validate_json(response.read()).error
                    except ValidationError:
                        raise self._not_biasline() from None
                    raise error_for(fault.code, fault.message)
                yield response
        except httpx.TransportError:
            raise UnreachableError(
                f"No Biasline server answers at {self.url}; start one with `biasline serve`, or "
                "set BIASLINE_URL to where it runs."
            ) from None

    def _not_biasline(self) -> UnreachableError:
        return UnreachableError(
            f"What answers at {self.url} is not Biasline; start `biasline serve` and set "
            "BIASLINE_URL to its address."
        )
