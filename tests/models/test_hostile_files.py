"""Refusing what is hostile, and surviving what is merely garbled."""

import tempfile

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from biasline.domain.errors import InputError
from biasline.models.loading import load_model
from tests.fuzzing.targets import TARGETS, feed
from tests.support.containers import write_vocabulary
from tests.support.hostile import HOSTILE


@pytest.mark.parametrize("name", HOSTILE)
def test_a_hostile_file_is_refused_with_nothing_run_or_left_behind(name, tmp_path, monkeypatch):
    write, message = HOSTILE[name]
    vocabulary = write_vocabulary(tmp_path / "in")
    write(tmp_path / "in" / name, tmp_path / "mark")
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    with pytest.raises(InputError, match=message):
        load_model(tmp_path / "in" / name, vocabulary)
    assert [path.name for path in tmp_path.iterdir()] == ["in"]


@pytest.mark.parametrize("target", TARGETS)
def test_garbled_files_are_read_or_refused_in_a_sentence(target):
    seeds, refusals = TARGETS[target][1](), set()

    @settings(max_examples=150)
    @given(
        st.sampled_from(seeds),
        st.lists(st.tuples(st.floats(0, 1), st.binary(max_size=3)), max_size=3),
    )
    def garble(content, changes):
        for share, replacement in changes:
            place = int(share * len(content))
            content = content[:place] + replacement + content[place + (len(replacement) or 9) :]
        refusals.add(feed(target, content))

    garble()
    assert None in refusals
    assert all(text.endswith(".") and "\n" not in text for text in refusals - {None})
