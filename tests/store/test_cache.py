"""The bounded cache, and blobs that are not what their names say."""

import os

import pytest

from biasline.domain.settings import Settings
from biasline.store.blobs.backends import part_size
from biasline.store.blobs.store import BlobError, Blobs, place_of


@pytest.fixture
def blobs(tmp_path):
    return Blobs(Settings(home=tmp_path, blob_url="memory:///", cache_limit=2500))


def test_the_least_recently_used_goes_first_and_what_is_in_use_stays(blobs, tmp_path):
    keys = [blobs.put(bytes([n]) * 1000) for n in range(4)]
    paths = [blobs.path(key) for key in keys]
    neighbour = Blobs(Settings(home=tmp_path, cache_limit=0))
    neighbour.cache.trim()
    assert all(path.exists() for path in paths)
    for key, used in zip(keys, (4, 1, 3, 2), strict=True):
        os.utime(blobs.cache.root / "locks" / f"blobs-{key}", (used, used))
    blobs.release()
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
    blobs.backend.write(place_of(key), b"weighs!")
    for read in (blobs.read, blobs.path, blobs.path):
        with pytest.raises(BlobError, match="is damaged"):
            read(key)


def overwrite_unnoticed(path, content):
    before = path.stat()
    with path.open("r+b") as file:
        file.write(content)
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


def test_damage_after_a_first_read_is_found_in_the_same_job_and_in_the_next(tmp_path):
    blobs = Blobs(Settings(home=tmp_path))
    path = blobs.path(key := blobs.put(b"weights"))
    blobs.put(b"weights")  # storing the same again is no damage
    blobs.require_undamaged()
    path.write_bytes(b"weighs")
    with pytest.raises(BlobError, match="is damaged"):
        blobs.require_undamaged()
    blobs.path(blobs.put(b"weights"))
    blobs.release()
    overwrite_unnoticed(path, b"W")
    with pytest.raises(BlobError, match="is damaged"):
        blobs.path(key)


def test_a_damaged_copy_of_a_blob_is_fetched_again(blobs):
    path = blobs.path(key := blobs.put(b"weights"))
    blobs.release()
    overwrite_unnoticed(path, b"W")
    assert blobs.path(key).read_bytes() == b"weights"


def test_a_derived_folder_is_kept_until_it_is_damaged(blobs):
    (folder := blobs.cache.hold_folder("corpora", "text")).mkdir()
    (folder / "ids").write_bytes(b"123")
    blobs.cache.seal_held()
    blobs.release()
    assert blobs.cache.hold_folder("corpora", "text").is_dir()
    overwrite_unnoticed(folder / "ids", b"9")
    assert not blobs.cache.hold_folder("corpora", "text").exists()


@pytest.mark.parametrize("size", [0, 10_000 * 5 * 2**20, 10_000 * 5 * 2**20 + 1, 5 * 2**40])
def test_a_blob_of_any_size_that_s3_allows_fits_its_limits_on_parts(size):
    assert size <= 10_000 * part_size(size)
    assert 5 * 2**20 <= part_size(size) <= 5 * 2**30
