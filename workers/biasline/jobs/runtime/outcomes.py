"""How a job's work went, as its process tells the worker."""

import re
import traceback
from collections.abc import Callable

from biasline.domain.errors import BiaslineError
from biasline.domain.responses import ErrorInfo
from biasline.domain.schema import Schema
from biasline.jobs.runtime.outages import retry_forever
from biasline.store.db.errors import explain
from biasline.store.queue.leases import Lease, LeaseLostError

OUT_OF_MEMORY = "out_of_memory"
SMALLER = "use a smaller model or batch, or a worker with more memory"

# What torch raises, on the CPU, CUDA and MPS, is a RuntimeError with one of these in its text.
_NO_MEMORY = re.compile(r"out of memory|can(no|')t allocate memory|std::bad_alloc", re.IGNORECASE)


class Outcome(Schema):
    fault: ErrorInfo | None = None
    trace: str | None = None
    is_lost: bool = False


def outcome_of(lease: Lease, work: Callable[[Lease], None]) -> Outcome:
    """After an outage the work begins again, and skips what it has stored."""
    try:
        retry_forever(lambda: work(lease), lease.report)
    except LeaseLostError:
        return Outcome(is_lost=True)
    except Exception as error:
        if known := error if isinstance(error, BiaslineError) else explain(error):
            return Outcome(fault=ErrorInfo(code=known.code, message=str(known)))
        return Outcome(fault=_unforeseen(error), trace=traceback.format_exc())
    return Outcome()


def _unforeseen(error: Exception) -> ErrorInfo:
    if isinstance(error, MemoryError) or _NO_MEMORY.search(str(error)):
        kind = "GPU memory" if re.search("CUDA|MPS", str(error)) else "memory"
        return ErrorInfo(code=OUT_OF_MEMORY, message=f"The job ran out of {kind}; {SMALLER}.")
    cause = f"{type(error).__name__}: {error}".partition("\n")[0][:300]
    return ErrorInfo(code="failed", message=f"The job stopped on {cause}; see its log.")
