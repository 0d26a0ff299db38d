"""Every failure becomes the one error shape here."""

from fastapi import FastAPI
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse, PlainTextResponse, Response
from starlette.exceptions import HTTPException
from starlette.requests import HTTPConnection

from biasline.domain.errors import BiaslineError, FieldError, InputError
from biasline.domain.field_errors import first_error
from biasline.domain.logging import log
from biasline.domain.responses import ErrorBody, RequestFault
from biasline.store.db.errors import explain, first_line

_STATUSES = {
    "unauthorised": 401,
    "forbidden": 403,
    "not_found": 404,
    "conflict": 409,
    "edit_conflict": 409,
    "too_large": 413,
    "throttled": 429,
    "unavailable": 503,
    "disk_full": 507,
}


def status_of(error: BiaslineError) -> int:
    return _STATUSES.get(error.code, 422 if isinstance(error, InputError) else 500)


def error_response(status: int, code: str, message: str, **more: str | None) -> JSONResponse:
    body = ErrorBody(error=RequestFault(code=code, message=message, **more))
    return JSONResponse(body.model_dump(exclude_none=True), status)


def _respond(request: HTTPConnection, error: Exception) -> JSONResponse:
    if isinstance(error, HTTPException) and isinstance(error.__cause__, BiaslineError):
        error = error.__cause__  # met while the body was being read
    if isinstance(error, RequestValidationError):
        error = first_error(error.errors())
    error = explain(error) or error
    if isinstance(error, FieldError) and error.field:
        return error_response(422, error.code, str(error), field=error.field, problem=error.problem)
    if isinstance(error, BiaslineError):
        if status_of(error) >= 500:
            log.warning(str(error), cause=first_line(error))
        return error_response(status_of(error), error.code, str(error))
    if isinstance(error, HTTPException):
        code = "not_found" if error.status_code == 404 else InputError.code
        message = (
            f"{error.detail}: {request.scope['method']} {request.url.path[:200]}; see /api/v1/docs."
        )
        return error_response(error.status_code, code, message)
    return error_response(500, "failed", "The server failed; its log has the details.")


def failure_page(request: HTTPConnection, error: Exception) -> Response:
    """For a failure that we can explain, met before or outside the API's routes."""
    answer = _respond(request, error)
    if "text/html" not in request.headers.get("accept", ""):
        return answer
    return PlainTextResponse(f"Biasline: {error}", answer.status_code, {"Refresh": "10"})


def _answer(request: HTTPConnection, error: Exception) -> Response:
    """A person who has followed a link to a report or a download reads a sentence."""
    answer = _respond(request, error)
    if "text/html" in request.headers.get("accept", ""):
        message = ErrorBody.model_validate_json(bytes(answer.body)).error.message
        return PlainTextResponse(f"Biasline: {message}", answer.status_code)
    return answer


def handle_errors(app: FastAPI) -> None:
    for kind in (BiaslineError, RequestValidationError, HTTPException, Exception):
        app.add_exception_handler(kind, _answer)
