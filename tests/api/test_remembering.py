"""An answer is kept for as long as its study is unchanged, and no longer."""

from contextlib import closing

import httpx
import pytest
from sqlalchemy import select, update

from biasline.dashboard.cache import PageCache, PageContent
from biasline.domain.errors import NotFoundError
from biasline.domain.settings import Settings
from biasline.domain.studies.run import ACTIVE
from biasline.domain.team.review import StudyChange
from biasline.figures.pages.base import PageData
from biasline.figures.pages.registry import PAGES
from biasline.figures.pages.url_state import View
from biasline.store.db import tables
from biasline.store.db.migrate import open_store
from biasline.store.results.series import read_results
from biasline.store.studies.runs import touch
from tests.support.models import QUICK, planted
from tests.support.results import bundle_of, send_bundle
from tests.support.server import BRIEF, eventually, train_small


@pytest.fixture
def stored(server):
    with closing(open_store(Settings(home=server.home))) as store:
        yield store


@pytest.fixture
def pair(client, tmp_path):
    bundles = (bundle_of([planted()], f"{tmp_path.name} {n}", QUICK, ()) for n in range(2))
    return [send_bundle(client, bundle, tmp_path) for bundle in bundles]


def set_accuracy(store, study, value, noted=True):
    run, scalars, checkpoints = study.runs[0].id, tables.scalars, tables.checkpoints
    own = select(tables.results.c.id).join(
        checkpoints, checkpoints.c.id == tables.results.c.subject
    )
    rows = scalars.c.result.in_(own.where(checkpoints.c.run == run))
    with store.write() as connection:
        connection.execute(
            update(scalars).where(rows).filter_by(name="probe_accuracy").values(value=value)
        )
        if noted:
            touch(connection, run)


def test_an_answer_is_kept_until_the_revision_of_any_study_in_it_rises(client, stored, pair):
    ours, other = pair

    def seen():
        differences = client.comparison(other.id, ours.id).differences
        compared = next(each for each in differences if each.measure == "probe_accuracy")
        [listed] = client.studies(ours.id).items
        return {
            client.series(ours.runs[0].id, "probe_accuracy").points[0].value,
            client.band(ours.id, "probe_accuracy").points[0].value,
            compared.b.value,
            *listed.accuracy,
        }

    before = seen()
    set_accuracy(stored, ours, 0.125, noted=False)  # which the product never does
    assert seen() == before != {0.125}
    set_accuracy(stored, ours, 0.125)
    assert seen() == {0.125}
    client.delete_study(ours.id)
    for read in (client.overview, lambda key: client.comparison(other.id, key)):
        with pytest.raises(NotFoundError, match="deleted"):
            read(ours.id)


def test_a_kept_answer_is_compressed_only_for_those_who_ask(server, pair):
    url = f"{server.url}/api/v1/studies/{pair[0].id}/results?array=embedding_bias"
    answers = [httpx.get(url, headers={"Accept-Encoding": way}) for way in ["gzip", "identity"] * 2]
    assert [answer.headers.get("Content-Encoding") for answer in answers] == ["gzip", None] * 2
    assert len({answer.content for answer in answers}) == 1
    assert answers[0].headers.keys() == answers[2].headers.keys()


def test_a_run_that_is_read_all_along_ends_as_it_is_stored(
    client, stored, corpus_file, templates_file
):
    study = train_small(client, corpus_file, templates_file, settings=BRIEF)
    names, counts = ["perplexity", "inlp_rsa"], set()

    def is_over():
        counts.add(len(client.results(study.id, names).runs[0].series["perplexity"].points))
        return client.study(study.id).status not in ACTIVE

    eventually(is_over)
    with stored.read() as connection:
        assert client.results(study.id, names) == read_results(
            connection, client.study(study.id).runs, names
        )
    assert 0 in counts
    assert len(client.study(study.id).accuracy) == 2


def test_a_page_is_filled_again_when_anything_that_it_reads_changes(client, stored, pair):
    ours, other = pair
    page_cache, fillings = PageCache(), []

    def is_new(slug="compare", **view):
        source, before = (
            PageData(client, client.study(ours.id), View(other=other.id, **view)),
            len(fillings),
        )
        page_cache.get(
            client, source, PAGES[slug], lambda: fillings.append(1) or PageContent("{}", {})
        )
        return len(fillings) > before

    assert [is_new(), is_new(), is_new("unit"), is_new(scale="linear")] == [True, False, True, True]
    set_accuracy(stored, other, 0.25)
    assert [is_new(), is_new("unit")] == [True, False]
    client.change_study(ours.id, StudyChange(name="Renamed", version=ours.version))
    assert [is_new("unit"), is_new("unit")] == [True, False]
