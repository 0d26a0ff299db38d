"""The bounded cache, and blobs that are not what their names say."""

import os

import pytest

from biasline.domain.settings import Settings
from biasline.store.blobs import BlobError, Blobs, place_of


@pytest.fixture
def blobs(tmp_path):
    return Blobs(Settings(home=tmp_path, blob_url="memory:///", cache_limit=2500))


def test_the_least_recently_used_goes_first_and_what_is_in_use_stays(blobs, tmp_path):
    keys = [blobs.put(bytes([n]) * 1000) for n in range(4)]
    paths = [blobs.path(key) for key in keys]
    neighbour = Blobs(Settings(home=tmp_path, cache_limit=0))
    neighbour.cache.trim()
    assert all(path.exists() for path in paths)
    for path, used in zip(paths, (4, 1, 3, 2), strict=True):
        os.utime(path, (used, used))
    blobs.cache.release()
    assert [path.exists() for path in paths] == [True, False, True, False]
    assert blobs.path(keys[1]).read_bytes() == b"\1" * 1000


def test_scratch_is_cleared_after_a_kill_but_not_while_in_use(blobs):
    (left := blobs.cache.root / "scratch" / "left").mkdir(parents=True)
    with blobs.cache.scratch() as scratch:
        blobs.cache.trim()
        assert (left.exists(), scratch.exists()) == (False, True)
    assert not scratch.exists()


@pytest.mark.parametrize("url", [None, "memory:///"], ids=["folder", "object store"])
def test_a_damaged_blob_is_never_read_as_whole(tmp_path, url):
    blobs = Blobs(Settings(home=tmp_path, blob_url=url))
    key = blobs.put(b"weights")
    blobs.shelf.write(place_of(key), b"weighs!")
    for read in (blobs.read, blobs.path, blobs.path):
        with pytest.raises(BlobError, match="is damaged"):
            read(key)
