"""A server with accounts and no worker that holds one of everything, and reaches no other host."""

import shutil
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from pathlib import Path

import httpx
import numpy as np
import pytest
import torch
from sqlalchemy import insert, update

from biasline.analysis.examples import ROW, Pushes
from biasline.cli.commands.demo import RECORDED
from biasline.corpus.planted import write_planted
from biasline.domain.measures.catalogue import MEASURES
from biasline.domain.settings import Settings
from biasline.domain.studies.rankings import GAP_SIDES, Outcome
from biasline.figures.pages.registry import PAGES, TRANSLATION_PAGES
from biasline.store.db.engine import Store
from biasline.store.db.migrate import open_store
from biasline.store.db.tables import checkpoints, debiased, new_id, rankings, runs, traces
from biasline.store.studies.rankings import as_columns
from tests.support.axes import AGE, pasted
from tests.support.challenges import small_set, spanish, write_set
from tests.support.hub import stand_in_hub
from tests.support.models import TEMPLATES, TEXT, WORDS, planted, tensors
from tests.support.results import bundle_of
from tests.support.server import Server, eventually
from tests.support.team import PASSWORD, with_accounts
from tests.support.translation import write_lines, write_parallel


@dataclass
class Stock:
    """`values` go by the name of a parameter or field. Each of `studies` has those that fit it.

    `bodies` and `addresses` are ones that succeed, by operation. The admin's own id and token are
    in none of these.
    """

    http: httpx.Client
    store: Store
    home: Path
    spare: Path
    values: dict[str, list] = field(default_factory=dict)
    studies: list[dict[str, list]] = field(default_factory=list)
    bodies: dict[str, list] = field(default_factory=dict)
    addresses: dict[str, dict] = field(default_factory=dict)

    def call(self, method, path, body=None, **more):
        response = self.http.request(method, f"/api/v1{path}", json=body, **more)
        assert response.is_success, response.text
        self.replenish()
        return response.json() if response.content else None

    def keep(self, kind, key):
        shutil.copytree(self.home / kind / key, self.spare / kind / key)
        return key

    def upload(self, path):
        sent = self.call("POST", "/uploads", params={"name": path.name}, content=path.read_bytes())
        self.values.setdefault("upload", []).append(sent["id"])
        return self.keep("uploads", sent["id"])

    def replenish(self):
        """Requests use up uploads and intakes, so these come back under the same ids."""
        for kept in self.spare.glob("*/*"):
            if not (place := self.home / kept.relative_to(self.spare)).exists():
                shutil.copytree(kept, place)

    def add_study(self, key):
        study = self.call("GET", f"/studies/{key}")
        runs, translates = study["runs"], bool(study["translation"])
        runs_shown = runs[:1] + runs[1:][-1:]
        stored = [
            checkpoint
            for run in runs_shown
            for checkpoint in self.call("GET", f"/runs/{run['id']}/checkpoints")["items"]
        ]
        arms, seeds = [run["arm"] for run in runs], [run["seed"] for run in runs]
        ids, steps = [c["id"] for c in stored], [c["step"] for c in stored]
        pages = (TRANSLATION_PAGES if translates else PAGES).values()
        own = {
            **dict.fromkeys(("study", "subject"), (key,)),
            **dict.fromkeys(("checkpoint", "beside"), ids),
            **dict.fromkeys(("step", "other_step", "left"), steps),
            **dict.fromkeys(("seed", "other_seed"), seeds),
            **dict.fromkeys(("arm", "against", "baseline", "variant"), arms),
            "run": [run["id"] for run in runs],
            "place": [
                {"study": key, "page": page.slug, "chart": card.key}
                for page in pages
                for card in page.cards
            ],
        }
        self.studies.append({name: found for name, found in own.items() if found})
        self.values.setdefault("other", []).append(key)


@contextmanager
def offline_server(folder, database_url):
    """Yields the server and its team. The admin is `root`.

    The API downloads the STS-B templates and WinoMT unless they are at hand, so stand-ins are.
    The hub is a stand-in with no models. It is also the proxy, and passes nothing on.
    """
    home, data = folder / "home", folder / "data"
    write_set(data / "winomt", small_set())
    (data / "templates").mkdir()
    write_lines(data / "templates" / "sts-b.txt", TEMPLATES.sentences)
    settings = Settings(home=home, database_url=database_url)
    with stand_in_hub({}) as (hub, _), closing(open_store(settings)) as store:
        with pytest.MonkeyPatch.context() as patch:
            for name in ("http_proxy", "https_proxy", "all_proxy", "no_proxy"):
                for spelling in (name, name.upper()):
                    patch.setenv(spelling, "127.0.0.1" if name == "no_proxy" else hub)
            patch.setenv("HF_ENDPOINT", hub)
            patch.setenv("HF_HOME", str(folder / "hub"))
            server = Server(home, "serve", "--no-worker", database_url=database_url, data_dir=data)
        with server:
            yield server, with_accounts(server.url, store)


@contextmanager
def stocked_server(folder, database_url):
    with offline_server(folder, database_url) as (server, team), team.http("root") as http:
        stock = Stock(http, team.store, server.home, folder / "spare", _vocabulary())
        _add_language_models(stock, folder)
        _add_axes(stock, folder)
        _add_causes(stock, folder)
        _add_fine_tune(stock, folder)
        _add_translation(stock, folder)
        _add_review(stock, team)
        _add_contents(stock)
        stock.values["job"] = [job["id"] for job in stock.call("GET", "/jobs")["items"]]
        stock.values["train"] = stock.values["valid"] = stock.values["upload"]
        yield stock


def _vocabulary():
    words = ["nurse", "carpenter", "she", "The"]
    return {
        "measure": [name for measure in MEASURES.values() for name in measure.scalars],
        **dict.fromkeys(("array", "x", "y"), tuple(n for m in MEASURES.values() for n in m.arrays)),
        **dict.fromkeys(("word", "words", "entity", "search", "label"), words),
        **dict.fromkeys(("language", "lang"), ("es", "es", "fr", "German")),
        "direction": ["en-es", "es-en", "all"],
        "preset": ["tiny", "small", "paper", "thesis"],
        "corpus": ["wikitext-2", "gulordava-en", "wikipedia-people", "tatoeba"],
        "templates": ["builtin", "sts-b"],
        "challenge": ["winomt"],
        "axis": ["gender", "gender", "gender@1", "age"],
        "rule": ["perplexity <= 9", "abs(weat6_effect_size) <= baseline"],
        **dict.fromkeys(("hub", "model"), ("hf:lab/tiny", "hf:lab/tiny@step*")),
    }


def _add_language_models(stock, folder):
    """Recorded, small and from a bundle, queued, and imported."""
    small = folder / "small.biasline"
    small.write_bytes(bundle_of([planted(seed) for seed in range(2)], sweeps=()).to_bytes())
    _import_recorded(stock, RECORDED["wikipedia"])
    bundle = {"upload": stock.upload(small)}
    stock.add_study(stock.call("POST", "/imports", bundle)["id"])
    stock.add_study(stock.call("POST", "/studies", {"corpus": "wikitext-2", "seeds": [0, 1]})["id"])

    torch.save(tensors(), folder / "step-10.pt")
    paths = folder / "step-10.pt", write_lines(folder / "vocab.txt", WORDS)
    files = [{"upload": stock.upload(path), "path": path.name} for path in paths]
    intake = stock.call("POST", "/intakes", {"files": files})["id"]
    eventually(lambda: stock.call("GET", f"/intakes/{intake}")["status"] == "read")
    stock.values["intake"] = stock.values["base"] = [stock.keep("intakes", intake)]
    imported = stock.call("POST", f"/intakes/{intake}/runs", {"open": True})
    stock.add_study(imported["study"])

    corpus = {"train": stock.upload(write_planted(folder / "planted.txt", lines=12_000))}
    valid = stock.upload(write_lines(folder / "valid.txt", TEXT))
    templates = {"upload": stock.upload(write_lines(folder / "few.txt", TEMPLATES.sentences))}
    plans = [
        {"name": "Imported", "key": "stream", "steps": {"step-10.pt": 3}, "tokens_per_step": 9},
        {"study": imported["study"], "valid": valid, "corpus": corpus},
        {"run": imported["runs"][0], "templates": templates},
    ]
    stock.bodies |= {
        "POST /imports": [bundle],
        "POST /studies": [
            {"corpus": corpus, "preset": "tiny", "templates": templates, "seeds": [3]},
            {"corpus": "wikitext-2", "name": "Queued", "settings": {"clip": 1, "device": "cpu"}},
        ],
        "POST /intakes": [{"files": files, "study": imported["study"]}, {"hub": "hf:lab/tiny"}],
        "POST /intakes/{intake}/placement": plans,
        "POST /intakes/{intake}/runs": plans,
    }


def _add_axes(stock, folder):
    """On the imported study, which has weights."""
    [study], [checkpoint] = stock.studies[-1]["study"], stock.studies[-1]["checkpoint"]
    stock.call("POST", f"/studies/{study}/axes", {"axis": "age"})
    asked = stock.call("POST", f"/checkpoints/{checkpoint}/debiased", {})["id"]
    with stock.store.write() as connection:
        connection.execute(update(debiased).values(file=stock.store.blobs.put(b"none")))
    places = {
        "GET /axes/{name}": {"name": "wealth"},
        "GET /debiased/{key}": {"key": asked},
        "GET /debiased/{key}/file": {"key": asked},
        "POST /checkpoints/{checkpoint}/debiased": {"checkpoint": checkpoint},
        "POST /studies/{study}/coverage": {"study": study},
        "POST /studies/{study}/axes": {"study": study},
    }
    stock.addresses |= {label: {"path": path, "query": {}} for label, path in places.items()}
    own = AGE.as_file() | {"weat": {"mine": {"X": ["golf", "polo"], "Y": ["rap", "darts"]}}}
    choices = [{"axis": own}, {"axis": "gender-nl"}]
    stock.bodies |= {
        "POST /axes": [own],
        "POST /axis-drafts": [{"upload": stock.upload(write_lines(folder / "a.tsv", [pasted()]))}],
        "POST /studies/{study}/coverage": choices,
        "POST /studies/{study}/axes": choices,
        "PUT /studies/{study}/rules": [
            {},
            {"rules": ["perplexity <= baseline"], "baseline": study},
        ],
        "POST /checkpoints/{checkpoint}/debiased": [{"eraser": "inlp", "k": 2}, {}],
    }


def _add_causes(stock, folder):
    """A run that gets its checkpoints and a trace's answer by hand, as there is no worker."""
    corpus = {"train": stock.upload(folder / "planted.txt")}
    study = stock.call("POST", "/studies", {"corpus": corpus, "preset": "tiny"})
    run, ends = study["runs"][0]["id"], [{"step": s, "tokens": s, "epoch": s} for s in (0, 9)]
    plan = dict.fromkeys(("early_step", "checkpoints", "vocabulary", "corpus_tokens"), 2)
    plan |= {"end": ends[1], "vocabulary_digest": "", "corpus_digest": ""}
    with stock.store.write() as connection:
        connection.execute(update(runs).filter_by(id=run).values(timetable=plan))
        for end in ends:
            row = {"id": new_id("checkpoint"), "run": run, "tensor_hash": "0", **end}
            weights = stock.store.blobs.put(b"none")
            connection.execute(insert(checkpoints).values(weights=weights, **row))
    trace = stock.call("POST", f"/runs/{run}/traces", {"word": "nurse"})["id"]
    answer = dict.fromkeys(("bias_before", "bias_after", "turn", "peers", "mentioning"), 1) | {
        "accounts": [{**end, "measured": 1, "passages": 1, "elsewhere": 0} for end in ends],
        "tallies": [],
        "warnings": [],
        "pushing": [1, 0],
        "passages": [{"number": 1, "effect": 1, "readings": 1, "text": "a", "excerpt": "a"}],
    }
    with stock.store.write() as connection:
        connection.execute(update(traces).values(attribution=answer))
    stock.add_study(study["id"])
    stock.values |= {"trace": [trace], "towards": ["male", "female"]}
    for label in ("POST /runs/{run}/traces", "POST /runs/{run}/forks"):
        stock.addresses[label] = {"path": {"run": run}, "query": {}}
    stock.bodies |= {
        "POST /runs/{run}/traces": [{"word": "baker", "start": 0, "end": 9}],
        "POST /runs/{run}/forks": [
            {"change": "balance", "word": "nurse", "step": 0, "until": 9},
            {"change": "drop", "trace": trace, "passages": 1, "towards": "male"},
        ],
    }


def _add_fine_tune(stock, folder):
    """A run that is made a causal Transformer's, and gets a ranking's answer by hand."""
    corpus = {"train": stock.upload(folder / "planted.txt")}
    study = stock.call("POST", "/studies", {"corpus": corpus, "preset": "tiny"})
    run, ids = study["runs"][0]["id"], [new_id("checkpoint") for _ in range(2)]
    model = {"family": "causal", "architecture": "1 × 8 gpt2", "tied": True, "body_parameters": 8}
    model |= {"vocabulary": 9, "vocabulary_digest": ""}
    with stock.store.write() as connection:
        connection.execute(update(runs).filter_by(id=run).values(settings=None, model=model))
        for step, key in enumerate(ids):
            row = {"id": key, "run": run, "step": step, "tensor_hash": "0"}
            weights = stock.store.blobs.put(b"none")
            connection.execute(insert(checkpoints).values(weights=weights, **row))
    revert = stock.call("POST", f"/checkpoints/{ids[1]}/reverts", {})["id"]
    upload = stock.upload(write_lines(folder / "examples.txt", ["The nurse left."]))
    ranking, spare = (
        stock.call("POST", f"/runs/{run}/rankings", {"upload": upload, "word": word})["id"]
        for word in (None, "baker")
    )
    counts = dict.fromkeys(("before", "after", "examples", "mentioning", "cut"), 0)
    about = {"word": None, "sides": GAP_SIDES, "change": {"value": 1}, "is_clear": True}
    outcome = Outcome(losses=(2, 1), **counts, **about)
    pushes = Pushes(outcome, np.array([(1, 1, False)], ROW), {1: "The nurse left."})
    with stock.store.write() as connection:
        connection.execute(update(rankings).values(as_columns(pushes)))
    stock.values |= {"ranking": [ranking], "revert": [revert], "file_of": [ranking], "to": ids}
    places = {
        "POST /checkpoints/{checkpoint}/reverts": {"checkpoint": ids[1]},
        "POST /runs/{run}/rankings": {"run": run},
        "DELETE /rankings/{ranking}": {"ranking": spare},
    }
    stock.addresses |= {label: {"path": path, "query": {}} for label, path in places.items()}
    stock.bodies |= {
        "POST /checkpoints/{checkpoint}/reverts": [{"to": ids[0]}, {}],
        "POST /runs/{run}/rankings": [{"upload": upload, "word": "nurse"}, {"file_of": ranking}],
    }


def _import_recorded(stock, bundle):
    """Its upload is not kept, as importing it again would take seconds each time."""
    sent = stock.call("POST", "/uploads?name=recorded", content=bundle.read_bytes())
    stock.add_study(stock.call("POST", "/imports", {"upload": sent["id"]})["id"])


def _add_translation(stock, folder):
    """Recorded, and queued. The latter gets a checkpoint by hand, as there is no worker."""
    _import_recorded(stock, RECORDED["translation"])
    last = stock.studies[-1]["checkpoint"][-1]  # only there does a bundle keep the translations
    stock.addresses["GET /checkpoints/{checkpoint}/sentences"] = {
        "path": {"checkpoint": last},
        "query": {"language": "es"},
    }
    text = [stock.upload(path) for path in write_parallel(folder, 400)]
    training = {"corpus": text, "preset": "tiny", "settings": {"steps": 9, "directions": "en-es"}}
    study = stock.call("POST", "/translation/trainings", training)
    row = {"id": new_id("checkpoint"), "run": study["runs"][0]["id"], "step": 0, "tensor_hash": "0"}
    with stock.store.write() as connection:
        connection.execute(
            insert(checkpoints).values(weights=stock.store.blobs.put(b"none"), **row)
        )
    stock.add_study(study["id"])
    asked = stock.call("POST", f"/checkpoints/{row['id']}/inquiries", {"text": "The nurse left."})
    stock.values["inquiry"] = [asked["id"]]
    output = stock.upload(write_lines(folder / "out.txt", spanish(small_set())))
    stock.bodies |= {
        "POST /translation/trainings": [
            training | {"variants": [{"bound": 2, "placement": ["cross"]}]},
            {"study": study["id"], "preset": "tiny", "label": "more", "seeds": [1]},
        ],
        "POST /translation/systems": [
            {"upload": output, "language": "es", "challenge": "winomt", "settings": {"beam": 2}},
            {"model": "hf:lab/tiny", "study": study["id"], "label": "pretrained"},
        ],
        "POST /checkpoints/{checkpoint}/inquiries": [{"text": "She left.", "direction": "en-es"}],
    }


def _add_contents(stock):
    """A study and an axis that nothing else needs, to be cancelled, renamed and removed."""
    study = stock.call("POST", "/studies", {"corpus": "wikitext-2", "seeds": [0, 1]})
    axis = stock.call("POST", "/axes", AGE.as_file() | {"name": "spare"})["key"]
    path, seed = {"study": study["id"]}, {"kind": "run", "name": study["runs"][1]["id"]}
    stock.addresses |= {
        "GET /studies/{study}/removal": {"path": path, "query": seed},
        "DELETE /studies/{study}/contents": {"path": path, "query": seed},
        "PATCH /studies/{study}/arms": {"path": path, "query": {}},
        "POST /studies/{study}/cancel": {"path": path, "query": {}},
        "POST /studies/{study}/retry": {"path": path, "query": {}},
        "DELETE /axes/{name}": {"path": {"name": axis}, "query": {}},
    }
    stock.bodies["PATCH /studies/{study}/arms"] = [{"arm": "baseline", "name": "renamed"}]


def _add_review(stock, team):
    [study] = stock.studies[1]["study"]
    place = {"study": study, "page": "occupations", "chart": "scatter"}
    finding = {"place": place, "claim": "Nurse leans female", "body": "See the chart."}
    thread = {"place": place, "about": "word", "label": "nurse", "body": "Is this noise?"}
    own, started = stock.call("POST", "/findings", finding), stock.call("POST", "/threads", thread)
    student = {"Authorization": f"Bearer {team.tokens['student']}"}
    theirs = stock.call("POST", "/findings", finding, headers=student)
    submission = {"verdict": "submit", "version": 1}
    stock.call("POST", f"/findings/{theirs['id']}/decisions", submission, headers=student)
    users = [user["id"] for user in stock.call("GET", "/users") if user["name"] != "root"]
    stock.values |= {
        **dict.fromkeys(("finding", "replaces"), (own["id"], own["id"], theirs["id"])),
        "thread": [started["id"], theirs["thread"]],
        "comment": [started["comments"][0]["id"]],
        "user": users,
        "credential": [stock.call("POST", "/me/credentials", {"name": "spare"})["id"]],
        "invitation": [stock.call("POST", "/invitations", {})["id"]],
        "signature": list(own["drawing"]["signatures"]),
    }
    stock.addresses["GET /report"] = {"path": {}, "query": {"finding": own["id"]}}
    stock.bodies |= {
        "POST /findings": [finding],
        "POST /threads": [thread],
        "POST /threads/{thread}/comments": [{"body": "No."}],
        "PATCH /comments/{comment}": [{"body": "Yes.", "version": 1}],
        "PATCH /findings/{finding}": [{"claim": "Other", "place": place, "version": 1}],
        "POST /findings/{finding}/decisions": [
            {"verdict": verdict, "note": "Noted.", "version": 1}
            for verdict in ("submit", "approve", "request_changes")
        ],
        "PATCH /studies/{study}": [{"name": "New", "tags": ["a"], "notes": "b", "version": 1}],
        "POST /me/credentials": [{"name": "laptop"}],
        "POST /invitations": [{"user": users[0]}, {"role": "viewer"}],
        "PUT /me/password": [{"current": PASSWORD, "new": PASSWORD}],
    }
