"""Checkpoints: their weights, and sweeps on request."""

from fastapi import APIRouter
from fastapi.responses import StreamingResponse

from biasline.api.dependencies import AxisName, Context, Reading
from biasline.api.downloads import attachment
from biasline.domain.jobs import Job
from biasline.domain.studies.requests import SweepRequest
from biasline.domain.studies.run import Checkpoint
from biasline.store.queue.jobs import get_job
from biasline.store.queue.measuring import request_sweeps
from biasline.store.studies import checkpoints
from biasline.store.studies.runs import get_run

router = APIRouter(prefix="/checkpoints", tags=["checkpoints"])


@router.get("/{checkpoint}")
def get_checkpoint(checkpoint: str, connection: Reading) -> Checkpoint:
    found = checkpoints.get_checkpoint(connection, checkpoint)
    get_run(connection, found.run)  # its study may be deleted
    return found


@router.get("/{checkpoint}/weights")
def download_weights(checkpoint: str, connection: Reading, services: Context) -> StreamingResponse:
    """A safetensors file with its vocabulary inside, as `biasline measure` reads it.

    An adapter's needs that of its run's step 0 for `--base`.
    """
    found = get_checkpoint(checkpoint, connection)
    chunks = services.store.blobs.stream(checkpoints.weights_of(connection, checkpoint))
    system = get_run(connection, found.run).system
    suffix = "zip" if system and system.kind == "pretrained" else "safetensors"
    return attachment(chunks, f"{found.run}-step-{found.step}.{suffix}")


@router.post("/{checkpoint}/sweeps", status_code=202)
def sweep_checkpoint(
    checkpoint: str, services: Context, request: SweepRequest | None = None, axis: AxisName = None
) -> list[Job]:
    """Queue the k-sweep, or a translator's fixed-τ sweep. Asking again gives the same jobs."""
    ids = request_sweeps(services.store, checkpoint, (request or SweepRequest()).kinds, axis)
    with services.store.read() as connection:
        return [get_job(connection, job) for job in ids]
