"""Every failure becomes the one error shape here."""

import errno

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from starlette.exceptions import HTTPException

from biasline.domain.errors import BiaslineError, InputError
from biasline.domain.resources import ErrorBody, Fault
from biasline.domain.shapes import describe_fault

_STATUSES = {
    "unauthorised": 401,
    "forbidden": 403,
    "not_found": 404,
    "conflict": 409,
    "edit_conflict": 409,
    "too_large": 413,
    "throttled": 429,
}


def status_of(error: BiaslineError) -> int:
    return _STATUSES.get(error.code, 422 if isinstance(error, InputError) else 500)


def error_response(status: int, code: str, message: str) -> JSONResponse:
    return JSONResponse(ErrorBody(error=Fault(code=code, message=message)).model_dump(), status)


def _respond(request: Request, error: Exception) -> JSONResponse:
    if isinstance(error, HTTPException) and isinstance(error.__cause__, BiaslineError):
        error = error.__cause__  # met while the body was being read
    if isinstance(error, BiaslineError):
        return error_response(status_of(error), error.code, str(error))
    if isinstance(error, RequestValidationError):
        # Of a union's faults, the deepest is about the alternative that the caller meant.
        fault = max(error.errors(), key=lambda f: (f["type"] == "value_error", len(f["loc"])))
        return error_response(422, InputError.code, describe_fault(fault))
    if isinstance(error, HTTPException):
        code = "not_found" if error.status_code == 404 else InputError.code
        message = f"{error.detail}: {request.method} {request.url.path[:200]}; see /api/v1/docs."
        return error_response(error.status_code, code, message)
    if isinstance(error, OSError) and error.errno == errno.ENOSPC:
        return error_response(507, "disk_full", "The server's disk is full; free some space.")
    return error_response(500, "failed", "The server failed; its log has the details.")


def handle_errors(app: FastAPI) -> None:
    for kind in (BiaslineError, RequestValidationError, HTTPException, Exception):
        app.add_exception_handler(kind, _respond)
