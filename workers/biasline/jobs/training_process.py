"""The child process of a training job: `python -m biasline.jobs.training_process JOB RUN TOKEN`."""

import sys

from biasline.jobs.processes import watch_parent


def main(job: str, run: str, token: str) -> None:
    watch_parent()  # before the slow imports, so that it holds from the first moment
    from biasline.domain.settings import Settings
    from biasline.jobs.outcomes import carry_out
    from biasline.jobs.training import train_run
    from biasline.store.claims import Claim
    from biasline.store.database import Store

    carry_out(Claim(Store(Settings()), job, run, token), train_run)


if __name__ == "__main__":
    main(*sys.argv[1:])
