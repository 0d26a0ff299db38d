"""The dialog that downloads a debiased checkpoint."""

import json

import numpy as np
from playwright.sync_api import expect

from tests.support.browser import from_menu, settle
from tests.support.containers import npy_bytes, write_vocabulary
from tests.support.models import WORDS
from tests.support.server import run_cli


def test_no_more_directions_are_offered_than_the_sweep_found(page, server, client, tmp_path):
    write_vocabulary(tmp_path, WORDS)
    narrow = np.random.default_rng(0).normal(size=(len(WORDS), 4))
    (tmp_path / "step5.npy").write_bytes(npy_bytes(narrow))
    done = run_cli("import", tmp_path, "--wait", url=server.url)
    assert done.returncode == 0, done.stderr
    study = client.study(json.loads(done.stdout)["study"])
    sweep = client.series(study.runs[0].id, "inlp_spread").points
    found = [f"INLP, k = {point.k}" for point in sweep if point.k and point.value is not None]
    assert 1 <= len(found) <= 4

    page.goto(f"/studies/{study.id}/debiasing")
    settle(page)
    from_menu(page, "More", "Download a debiased checkpoint…")
    expect(page.get_by_role("dialog").get_by_role("option", name="INLP")).to_have_text(found)
