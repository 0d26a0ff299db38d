"""Checkpoints with an eraser applied, to download."""

from fastapi import APIRouter
from fastapi.responses import StreamingResponse

from biasline.api.dependencies import AxisName, Context, Reading
from biasline.api.downloads import attachment
from biasline.domain.jobs import Debiased
from biasline.domain.studies.requests import DebiasRequest
from biasline.store.studies import debiased
from biasline.store.studies.checkpoints import get_checkpoint

router = APIRouter(tags=["checkpoints"])


@router.post("/checkpoints/{checkpoint}/debiased", status_code=202)
def debias_checkpoint(
    checkpoint: str, request: DebiasRequest, services: Context, axis: AxisName = None
) -> Debiased:
    """Have a worker write it. Asking again gives the same one."""
    return debiased.request_debiased(services.store, checkpoint, request, axis)


@router.get("/debiased/{key}")
def get_debiased(key: str, connection: Reading) -> Debiased:
    return debiased.get_debiased(connection, key)


@router.get("/debiased/{key}/file")
def download_debiased(key: str, connection: Reading, services: Context) -> StreamingResponse:
    """A ZIP: the model as its own framework saves it, and what it was measured with."""
    found = debiased.get_debiased(connection, key)
    chunks = services.store.blobs.stream(debiased.file_of(connection, key))
    source = get_checkpoint(connection, found.checkpoint)
    return attachment(chunks, f"{source.run}-step-{source.step}-{found.eraser}-{found.k}.zip")
