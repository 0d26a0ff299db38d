"""The light install lists all that it imports, and libraries out of range are refused.

`make check-install ARGS=logger` installs it for real.
"""

import os
import subprocess
import sys
import tomllib
from importlib.metadata import packages_distributions

import grimp
import pytest
from packaging.utils import canonicalize_name

from tests.support import transformers
from tools.install import ROOT

BROUGHT_BY_THE_USER = {"transformers", "peft", "pandas"}


def test_it_lists_every_library_that_a_training_job_can_import():
    full, light = (tomllib.loads((ROOT / f / "pyproject.toml").read_text()) for f in ("", "logger"))
    packages = full["tool"]["importlinter"]["root_packages"]
    graph = grimp.build_graph(*packages, include_external_packages=True, cache_dir=None)
    reached = set().union(
        *(
            graph.find_upstream_modules(f"biasline.{name}", as_package=True)
            for name in ("integrations", "plugins", "client")
        )
    )
    outside = {name for name in reached if not name.startswith("biasline")}
    owners = packages_distributions()
    imported = {canonicalize_name(owners[name][0]) for name in outside - sys.stdlib_module_names}
    listed = light["tool"]["hatch"]["metadata"]["hooks"]["custom"]
    for_the_command_line = {"rich", "typer"}
    assert (imported - BROUGHT_BY_THE_USER) | for_the_command_line == {
        *listed["in-range"],
        *listed["any-version"],
    }
    folders = light["tool"]["hatch"]["build"]["targets"]["wheel"]["force-include"]
    sources = full["tool"]["hatch"]["build"]["targets"]["wheel"]["sources"]
    assert [*folders] == [f"../{source}/biasline" for source in sources]


def run_as_if(name, version, folder, script, *arguments):
    """With metadata that gives one library another version."""
    (info := folder / "site" / f"{name}-{version}.dist-info").mkdir(parents=True)
    (info / "METADATA").write_text(f"Name: {name}\nVersion: {version}\n")
    path = os.pathsep.join([str(info.parent), *sys.path])
    command = [sys.executable, "-c", script, *arguments]
    variables = os.environ | {"PYTHONPATH": path}
    return subprocess.run(command, env=variables, capture_output=True, text=True, timeout=300)


@pytest.mark.parametrize(
    ("name", "version", "arguments", "said"),
    [
        ("dbos", "0.1", ["serve", "--port", "0"], "`biasline serve` needs the full install"),
        ("typer", "0.9.0", ["import", "outbox"], 'has typer 0.9.0; run `pip install "typer>='),
    ],
)
def test_its_command_line_says_what_is_missing(name, version, arguments, said, tmp_path):
    script = "from biasline.cli.light import main; main()"
    [line] = run_as_if(name, version, tmp_path, script, *arguments).stderr.splitlines()
    assert said in line


def test_a_transformers_that_is_too_old_gives_no_number(tmp_path):
    script = "from biasline.cli.light import main; main()"
    model = transformers.save(tmp_path / "model")
    result = run_as_if("transformers", "4.46.3", tmp_path, script, "measure", model)
    assert (result.returncode, result.stdout) == (2, "")
    assert 'has transformers 4.46.3; run `pip install "transformers>=5' in result.stderr
