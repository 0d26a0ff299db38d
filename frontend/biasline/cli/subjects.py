"""From an id that a person typed to the run that it means."""

from biasline.client import Client
from biasline.domain.errors import InputError
from biasline.domain.formatting import listing
from biasline.domain.studies.study import Run


def one_run(client: Client, subject: str) -> Run:
    """A study stands for its only run."""
    runs = [client.run(subject)] if subject.startswith("run-") else client.study(subject).runs
    if len(runs) > 1:
        raise InputError(
            f"The study has several runs; name one of {listing([run.id for run in runs])}."
        )
    return runs[0]
