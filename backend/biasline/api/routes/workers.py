"""For operators: the workers, what waits for them, and whether this server can do its work."""

from fastapi import APIRouter

from biasline.api.dependencies import Context, Paging, Reading
from biasline.domain.errors import BiaslineError, UnavailableError
from biasline.domain.jobs import Worker
from biasline.domain.logging import log
from biasline.domain.operations import Readiness, Workload
from biasline.domain.responses import Page
from biasline.store.blobs.ownership import require_own_blobs
from biasline.store.db.migrate import NewerSchemaError, schema_revision
from biasline.store.queue import workers

router = APIRouter(tags=["operations"])


@router.get("/ready")
def ready(services: Context) -> Readiness:
    """503 unless the database and the blob store both answer. It needs no sign-in."""
    try:
        with services.store.read() as connection:
            schema_revision(connection)
        require_own_blobs(services.store)
    except (UnavailableError, NewerSchemaError) as error:
        raise UnavailableError(str(error)) from error
    except BiaslineError as error:  # its message names places, and anyone may ask here
        log.warning(str(error))
        raise UnavailableError("The blob store cannot be used; run `biasline doctor`.") from None
    return Readiness()


@router.get("/workers")
def list_workers(connection: Reading, paging: Paging) -> Page[Worker]:
    return workers.page_workers(connection, paging.limit, paging.offset)


@router.get("/queues")
def get_workload(services: Context, connection: Reading) -> Workload:
    return workers.workload(services.store, connection)
