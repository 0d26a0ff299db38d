"""The child process that reads an intake: `python -m biasline.importer.child FOLDER`.

It writes a line of JSON when it starts on something and for each checkpoint found, and `{}` last.
"""

import json
import os
import sys
from pathlib import Path

from biasline.jobs.runtime.processes import watch_parent


def main(folder: str) -> None:
    watch_parent()  # before the slow imports, so that it holds from the first moment
    channel = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)  # what a library prints must not be taken for a message
    from biasline.domain.settings import Settings
    from biasline.importer.inspection import Inspection
    from biasline.store.studies.pending_imports import ImportFolder

    def say(message: dict[str, object]) -> None:
        print(json.dumps(message), file=channel, flush=True)

    Inspection(ImportFolder(Path(folder)), Settings(), say).run()
    say({})


if __name__ == "__main__":
    main(*sys.argv[1:])
