"""The command line: its commands gathered, and its errors turned into a sentence and a status."""

import io
import os
import sys
from typing import Any

import typer

from biasline.cli.commands import (
    axes,
    benchmarks,
    check,
    compare,
    contents,
    corpus,
    demo,
    doctor,
    examples,
    export,
    fork,
    import_,
    maintenance,
    measure,
    measures,
    remeasure,
    serve,
    trace,
    train,
    translation,
    users,
    winomt,
)
from biasline.domain.errors import BiaslineError, InputError

app = typer.Typer(
    help="See when, where and why a language model learns a social bias.",
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,  # loading what Rich needs for it takes as long as all the rest
    context_settings={"help_option_names": ["--help", "-h"], "max_content_width": 110},
)
for module in (
    *(demo, serve, train, import_, export, remeasure, contents),
    *(measure, compare, winomt, trace, fork, examples, check),
):
    app.add_typer(module.app)
app.add_typer(axes.app, name="axes")
app.add_typer(measures.app, name="measures")
app.add_typer(benchmarks.app, name="benchmarks")
app.add_typer(corpus.app, name="corpus")
app.add_typer(translation.app, name="translation")
app.add_typer(users.app, name="users")
app.add_typer(doctor.app)
app.add_typer(maintenance.app)


def _with_whole_summaries(command: Any) -> Any:
    """A list of commands would otherwise cut each one's off at the end of the line."""
    command.short_help = " ".join((command.help or "").split("\n\n")[0].split())
    for each in getattr(command, "commands", {}).values():
        _with_whole_summaries(each)
    return command


def main() -> None:
    """Bad input exits 2, and any other failure that we can explain 1, each with one sentence."""
    if isinstance(sys.stdout, io.TextIOWrapper):  # a terminal that has no "−" must not crash us
        sys.stdout.reconfigure(errors="backslashreplace")
    # On CUDA, PyTorch would compile some matrix products with Triton, which needs a C compiler.
    os.environ.setdefault("TORCH_DISABLE_NATIVE_JIT", "1")
    # Some architectures would fetch compiled kernels from the hub, and run them. The library must
    # not set this, as it breaks the models that its caller has loaded.
    os.environ.setdefault("USE_HUB_KERNELS", "NO")
    # PyTorch's idle threads would spin, which makes two commands on the same cores crawl.
    os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")
    try:
        command = _with_whole_summaries(typer.main.get_command(app))
        sys.exit(command(sys.argv[1:] or ["--help"], prog_name="biasline", standalone_mode=False))
    except BiaslineError as error:
        message, status = str(error), 2 if isinstance(error, InputError) else 1
    except typer.TyperException as error:
        message, status = getattr(error, "format_message", error.__str__)(), 2
    except (typer.Abort, KeyboardInterrupt):
        sys.exit(130)
    except BrokenPipeError:  # as in `biasline export ID | head`
        os._exit(0)
    print(message, file=sys.stderr)
    sys.exit(status)
