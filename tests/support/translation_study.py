"""A small translation study, made through the command line."""

import json

from tests.support.challenges import small_set, spanish, write_set
from tests.support.server import run_cli
from tests.support.translation import SMALL, write_lines, write_parallel

SETTINGS = SMALL | {"steps": 400, "warmup": 40, "layers": 1, "learning_rate": 0.01, "pieces": 700}
SETTINGS |= {"test_sentences": 30, "sweep_sentences": 24}
MARKUP = "<b>=right</b>"
"""The name of a system that is always right."""


def flags(settings):
    return [part for name, value in settings.items() for part in ("--set", f"{name}={value}")]


def succeed(server, *arguments):
    result = run_cli("translation", *arguments, url=server.url)
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout)


def train_translators(server, client, folder):
    challenge, (english, other) = small_set(), write_parallel(folder)
    text = "--corpus", english, "--corpus", other, "--challenge", write_set(folder / "s", challenge)
    study = succeed(server, "train", *text, "--preset", "tiny", "--seeds", 2, *flags(SETTINGS))
    files = {MARKUP: spanish(challenge), "masculine": spanish(challenge, lambda _: "male")}
    for label, lines in files.items():
        place = "--study", study["study"], "--label", label, *["--wait"] * (label == "masculine")
        succeed(server, "add", write_lines(folder / "out.txt", lines), "--lang", "es", *place)
    return client.study(study["study"])
