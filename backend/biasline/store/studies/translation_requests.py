"""Typed sentences, each translated once by a worker on the interactive queue."""

from sqlalchemy import Connection, select

from biasline.domain.errors import InputError
from biasline.domain.formatting import listing
from biasline.domain.jobs import TranslateTask
from biasline.domain.schema import digest
from biasline.domain.translation.languages import arrow, parse_directions
from biasline.domain.translation.requests import SentenceRequest
from biasline.domain.translation.sentences import TranslationRequest
from biasline.store.db.engine import Store
from biasline.store.db.queries import insert_new, one
from biasline.store.db.tables import inquiries, jobs
from biasline.store.queue.submit import request_jobs
from biasline.store.studies.checkpoints import get_checkpoint
from biasline.store.studies.runs import get_run


def inquire(store: Store, checkpoint: str, request: SentenceRequest) -> TranslationRequest:
    """Asking the same again gives the same inquiry."""
    direction, *more = parse_directions(request.direction)
    asked = {"text": " ".join(request.text.split()), "direction": direction}
    key = f"inquiry-{digest([checkpoint, asked])[:24]}"
    with store.write() as connection:
        run = get_run(connection, get_checkpoint(connection, checkpoint).run)
        if run.system is None or run.system.kind == "file":
            kind = "a file of translations" if run.system else "a language model"
            raise InputError(f"{run.name} is {kind}, so it cannot translate a new sentence.")
        if more or direction not in run.system.directions:
            known = listing([arrow(name) for name in run.system.directions])
            raise InputError(f"{run.arm} translates {known}; ask for one of its directions.")
        insert_new(connection, inquiries, id=key, checkpoint=checkpoint, request=asked)
        request_jobs(
            store, connection, checkpoint, [TranslateTask(checkpoint=checkpoint, request=key)]
        )
        return get_inquiry(connection, key)


def get_inquiry(connection: Connection, inquiry: str) -> TranslationRequest:
    query = select(inquiries, jobs.c.run, jobs.c.status, jobs.c.error).join(
        jobs,
        (jobs.c.checkpoint == inquiries.c.checkpoint)
        & (jobs.c.parameters["request"].as_string() == inquiries.c.id),
    )
    row = one(connection, query, "inquiry", inquiry)
    get_run(connection, row.run)  # its study may be deleted
    return TranslationRequest.model_validate(row)
