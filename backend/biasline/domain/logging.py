"""The log of a server or a worker: one event a line on standard error, as text or as JSON."""

import logging
import sys
from asyncio import CancelledError

import structlog
from structlog.typing import Processor

from biasline.domain.settings import Settings

log: structlog.stdlib.BoundLogger = structlog.wrap_logger(
    logging.getLogger("biasline"),
    processors=[
        structlog.stdlib.filter_by_level,
        structlog.stdlib.ProcessorFormatter.wrap_for_formatter,
    ],
    wrapper_class=structlog.stdlib.BoundLogger,
)


def level_of(settings: Settings) -> str:
    """Text is for a terminal, which should stay quiet; JSON is for a collector."""
    return settings.log_level or ("info" if settings.log_format == "json" else "warning")


def _is_not_cancelled(record: logging.LogRecord) -> bool:
    """A stopping server cuts off slow requests and says so. Their tracebacks look like a crash."""
    return not (record.exc_info and isinstance(record.exc_info[1], CancelledError))


def start_logging(settings: Settings) -> None:
    """Libraries' warnings take the same form. Their chatter, which can hold secrets, stays out."""
    steps: list[Processor] = [
        structlog.contextvars.merge_contextvars,
        structlog.stdlib.add_log_level,
        structlog.stdlib.add_logger_name,
        structlog.processors.TimeStamper(fmt="iso", key="time"),
        structlog.stdlib.ProcessorFormatter.remove_processors_meta,
        structlog.processors.format_exc_info,
    ]
    if settings.log_format == "json":
        steps.append(structlog.processors.JSONRenderer())
    else:  # values are quoted, so that a user's text cannot pass for a line of its own
        steps.append(
            structlog.dev.ConsoleRenderer(
                colors=False,
                timestamp_key="time",
                repr_native_str=True,
                pad_event_to=0,
                exception_formatter=structlog.dev.plain_traceback,
            )
        )
    handler = logging.StreamHandler(sys.stderr)
    handler.setFormatter(structlog.stdlib.ProcessorFormatter(processors=steps))
    logging.basicConfig(handlers=[handler], level=logging.WARNING, force=True)
    logging.captureWarnings(True)
    logging.getLogger("uvicorn.error").addFilter(_is_not_cancelled)
    logging.getLogger("biasline").setLevel(level_of(settings).upper())
    engine = logging.getLogger("dbos")  # it adds a handler of its own unless it finds one
    engine.handlers, engine.propagate = [handler], False
