"""The jobs that read two checkpoints of one model: reverting its blocks, and ranking examples."""

from sqlalchemy import select, update

from biasline.attribution.examples.influence import rank_examples
from biasline.corpus.examples import ExampleFile
from biasline.domain.errors import InputError, NotApplicableError
from biasline.domain.jobs import Job, RankTask, RevertTask
from biasline.domain.studies.run import Dtype
from biasline.jobs.tasks.measure import inputs_of, open_blobs, runtime_of
from biasline.jobs.tasks.model_cache import drop_model
from biasline.jobs.tasks.progress import Progress
from biasline.measures.layers.reverting import revert_blocks
from biasline.models.base import Model
from biasline.models.devices import DeviceMemoryError
from biasline.models.runtime import DEFAULT_RUNTIME, Runtime
from biasline.store.db.queries import row_of
from biasline.store.db.tables import rankings, reverts
from biasline.store.queue.leases import Lease
from biasline.store.studies.checkpoints import blobs_of, list_checkpoints
from biasline.store.studies.rankings import as_columns, examples_of
from biasline.store.studies.replay import checkpoint_at


def revert(lease: Lease, job: Job, task: RevertTask) -> None:
    with lease.store.read() as connection:
        asked = row_of(connection, reverts, task.revert)
    if asked.gaps:
        return
    earlier, later = _open(lease, asked.earlier, asked.checkpoint)
    try:
        progress = Progress(lease, "Reverting", "blocks")
        gaps = revert_blocks(earlier, later, inputs_of(lease.store, job), progress)
    except NotApplicableError as error:
        raise InputError(f"The blocks cannot be reverted, as {error}.") from None
    with lease.write() as connection:
        own = update(reverts).filter_by(id=asked.id)
        connection.execute(own.values(gaps=gaps.model_dump(mode="json")))


def rank(lease: Lease, job: Job, task: RankTask) -> None:
    with lease.store.read() as connection:
        asked = connection.execute(select(rankings).filter_by(id=task.ranking)).first()
        stored = list_checkpoints(connection, job.run)
    if asked is None or asked.outcome:  # it has been removed, or is done
        return
    # The pushes are small differences of losses, which bfloat16 would round away.
    models = _open(lease, checkpoint_at(stored, asked.start).id, task.checkpoint, "float32")
    stages: dict[str, Progress] = {}

    def report(stage: str, done: int, total: int) -> None:
        stages[stage] = stages.get(stage) or Progress(lease, stage, "texts", total=total)
        stages[stage](done, total)

    examples, inputs = ExampleFile(*examples_of(lease.store, asked)), inputs_of(lease.store, job)
    try:
        pushes = rank_examples(*models, examples, inputs, asked.word, report)
    except NotApplicableError as error:
        raise InputError(f"The examples cannot be ranked, as {error}.") from None
    with lease.write() as connection:
        connection.execute(update(rankings).filter_by(id=asked.id).values(as_columns(pushes)))


def _open(
    lease: Lease, earlier: str, later: str, dtype: Dtype | None = None
) -> tuple[Model, Model]:
    store = lease.store
    lease.report("Loading both checkpoints")
    drop_model()

    def model(checkpoint: str, runtime: Runtime) -> Model:
        with store.read() as connection:
            blobs = blobs_of(connection, checkpoint)
        return open_blobs(store, blobs).running_in(dtype).model(runtime)

    asked = runtime_of(store)
    try:
        return model(earlier, asked), model(later, asked)
    except DeviceMemoryError:
        lease.log(f"The two models do not fit on {asked.device}, so they run on the CPU.")
    return model(earlier, DEFAULT_RUNTIME), model(later, DEFAULT_RUNTIME)
