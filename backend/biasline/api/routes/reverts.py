"""Where a change lies: the gap with each block put back to an earlier checkpoint."""

from fastapi import APIRouter

from biasline.api.dependencies import AxisName, Context, Paging, Reading
from biasline.api.routes.runs import TheRun
from biasline.domain.responses import Page
from biasline.domain.studies.reverts import Revert, RevertRequest
from biasline.store.studies import reverts
from biasline.store.studies.study_axes import get_study_axis

router = APIRouter(tags=["layers and examples"])


@router.post("/checkpoints/{checkpoint}/reverts", status_code=202)
def revert_blocks(
    checkpoint: str, request: RevertRequest, services: Context, axis: AxisName = None
) -> Revert:
    """Have a worker revert each of its blocks in turn. Asking again gives the same one."""
    return reverts.request_revert(services.store, checkpoint, request, axis)


@router.get("/runs/{run}/reverts")
def list_reverts(
    run: TheRun, connection: Reading, paging: Paging, axis: AxisName = None
) -> Page[Revert]:
    """Newest first."""
    key = get_study_axis(connection, run.study, axis).axis.key
    return reverts.page_reverts(connection, run.id, key, paging.limit, paging.offset)


@router.get("/reverts/{revert}")
def get_revert(revert: str, connection: Reading) -> Revert:
    return reverts.get_revert(connection, revert)
