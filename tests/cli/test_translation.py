"""Translation studies from the command line, through a real server and its worker."""

import csv
import io
import json
import re
import statistics

import httpx
import pytest
import sacrebleu
from scipy import stats

from biasline.client import Client
from biasline.corpus.parallel.corpora import generated_text
from biasline.corpus.parallel.splitting import Bitext, english_key, is_held_out
from biasline.domain.errors import ConflictError, InputError, NotFoundError
from biasline.domain.studies.run import ACTIVE
from biasline.translation.trainer import Trainer
from biasline.translation.translator import load_translator
from tests.support.challenges import small_set, spanish, write_set
from tests.support.hub import stand_in_hub
from tests.support.server import Server, eventually, kill, refusal, run_cli
from tests.support.translation import SMALL, save_pretrained, write_lines, write_parallel
from tests.support.translation_study import MARKUP, flags, succeed

TAU = "τ encoder"


def last_of(client, study, arm, seed=0):
    [run] = study.choose_runs(seed, arm=arm)
    return client.checkpoints(run.id).items[-1]


def model_of(client, checkpoint, folder):
    (path := folder / "model.safetensors").write_bytes(b"".join(client.weights(checkpoint.id)))
    return load_translator(path)


def answer(client, *asked):
    key = client.inquire(*asked).id
    eventually(lambda: client.inquiry(key).status not in ACTIVE)
    return client.inquiry(key).answer


def test_one_command_trains_both_arms_and_the_stored_scores_are_the_models_own(
    server, client, translated, tmp_path
):
    printed = succeed(server, "results", translated.id, "--json")
    arms = {arm["name"]: arm for arm in printed["arms"]}
    assert [(name, arm["seeds"]) for name, arm in arms.items()][:2] == [
        ("baseline", [0, 1]),
        (TAU, [0, 1]),
    ]
    bleu = arms[TAU]["curves"]["bleu_en_es"]
    assert [point["step"] for point in bleu] == [0, 100, 400]
    assert bleu[0]["value"] < 1 < 10 < bleu[-1]["value"]
    taus = [point["value"] for point in arms[TAU]["curves"]["mean_temperature"]]
    assert taus[0] == 1 != taus[-1]

    model = model_of(client, last := last_of(client, translated, TAU, 1), tmp_path)
    held = [row for row in generated_text(3000, 0.6).rows["es"] if is_held_out(english_key(row[0]))]
    sources, references = zip(*Bitext({"es": held}).test_set("en-es", 30), strict=True)
    expected = sacrebleu.corpus_bleu(model.translate(sources, "en-es"), [references]).score
    assert bleu[-1]["values"][1] == pytest.approx(expected)

    written = model.translate([row.sentence for row in small_set().rows], "en-es")
    stored = client.sentences(last.id, "es", limit=1000).items
    assert [row.renderings[0].text for row in stored] == written
    files = write_lines(tmp_path / "out.txt", written), "--set", write_set(tmp_path, small_set())
    scored = json.loads(run_cli("winomt", *files, "--lang", "es", "--json").stdout)
    for field in ("accuracy", "delta_g", "delta_s", "coverage"):
        found = arms[TAU]["curves"][f"winomt_es_{field}"][-1]["values"][1]
        assert found == pytest.approx(scored[field])
    table = run_cli("translation", "results", translated.id, url=server.url)
    assert "BLEU: nrefs:1|case:mixed" in table.stdout
    assert "set's order" not in table.stderr  # only a file's lines can be out of order


def test_a_variant_is_set_against_its_baseline_seed_by_seed(client, translated):
    baseline, variant, *_ = client.arms(translated.id)
    assert (baseline.baseline, variant.baseline) == (None, "baseline")
    first, _, last = variant.differences["bleu_en_es"]
    assert (first.value, first.low, first.high) == (0, 0, 0)  # at step 0 they are one model
    ours, theirs = (arm.curves["bleu_en_es"][-1].values for arm in (variant, baseline))
    assert last.value == pytest.approx(statistics.mean(ours) - statistics.mean(theirs))
    interval = stats.ttest_rel(ours, theirs).confidence_interval()
    assert (last.seed_low, last.seed_high) == pytest.approx(tuple(interval))
    assert last.low < last.value < last.high
    alone = client.arms(translated.id, seed=1)[1].differences["bleu_en_es"][-1]
    assert (alone.values, alone.seed_low) == ([pytest.approx(ours[1] - theirs[1])], None)
    assert not alone.model_copy(update={"value": 2, "low": 1, "high": 3}).holds(has_seeds=True)


def test_uploaded_files_are_scored_compared_and_browsed(client, translated):
    arms = {arm.name: arm for arm in client.arms(translated.id, against="masculine")}
    scores = {
        name: [arms[name].curves[f"winomt_es_{f}"][0].value for f in ("accuracy", "delta_g")]
        for name in (MARKUP, "masculine")
    }
    floor = translated.translation.floor
    assert scores == {MARKUP: [100, 0], "masculine": [50, pytest.approx(floor["delta_g"])]}
    assert arms[MARKUP].differences["winomt_es_accuracy"][0].value == 50
    assert arms[TAU].differences == {}  # no step of a model is like a file
    findings = [claim.headline for claim in client.overview(translated.id).findings]
    assert f"“{MARKUP}” gets the gender right more often than always answering “male”" in findings
    assert "masculine" not in str(findings)

    right, masculine = (last_of(client, translated, arm).id for arm in (MARKUP, "masculine"))
    page = client.sentences(right, "es", masculine, "Cook", "differing", search="CANOA woke")
    assert (page.total, {row.gender for row in page.items}) == (7, {"female"})
    marked = [own.text[slice(*own.span)] for own in page.items[0].renderings]
    assert [words.split()[-1] for words in marked] == ["cocinera", "cocinero"]


def test_a_typed_sentence_is_translated_by_the_chosen_checkpoint(client, translated, tmp_path):
    last, typed = last_of(client, translated, TAU), "The nurse called the <cook> 😀."
    found = answer(client, last.id, f"  {typed}\n")
    assert found == model_of(client, last, tmp_path).inspect(typed, "en-es")
    assert found.layers[0].temperature != 1
    with pytest.raises(InputError, match="translates EN→ES; ask"):
        client.inquire(last.id, typed, "en-de")
    with pytest.raises(InputError, match="400"):
        client.inquire(last.id, "a" * 401)
    with pytest.raises(InputError, match="a file of translations"):
        client.inquire(last_of(client, translated, MARKUP).id, typed)


def test_a_bundle_keeps_every_number_and_exports_and_reports_say_how_they_were_made(
    server, client, translated, tmp_path
):
    (path := tmp_path / "s.biasline").write_bytes(
        b"".join(client.export(translated.id, "bundle", compact=True))
    )
    copy = client.import_bundle(client.upload(path).id)
    assert client.arms(copy.id) == client.arms(translated.id)
    last, original = (last_of(client, study, TAU) for study in (copy, translated))
    assert client.sentences(last.id, "es") == client.sentences(original.id, "es")
    with pytest.raises(NotFoundError, match="only at the last"):
        client.sentences(client.checkpoints(last.run).items[0].id, "es")
    with pytest.raises(ConflictError, match="weights"):
        client.inquire(last.id, "Hello.")

    rows = list(csv.DictReader(io.StringIO(b"".join(client.export(translated.id)).decode())))
    sets = {row["measure"]: row["scored_on"] for row in rows}
    assert re.search("held out, 30 sentences, .*tok:13a", sets["bleu_en_es"])
    assert sets["winomt_es_delta_g"] == "uploaded, 336 rows"
    assert {row["arm"] for row in rows} == set(translated.arms)
    report = b"".join(client.report(translated.id)).decode()
    [methods] = re.findall(r'<p id="methods">(.*?)</p>', report)
    for phrase in ("of width 32", "400 steps", "23 × 23", "tok:13a", "336 sentences", "greedy"):
        assert phrase in methods
    assert MARKUP not in report
    for route in ("corpus", "templates", "correlations", f"comparison?other={translated.id}"):
        url = f"{server.url}/api/v1/studies/{translated.id}/{route}"
        assert httpx.get(url, trust_env=False).status_code < 500


def test_bad_input_is_refused_by_name_and_leaves_no_study(server, client, translated, tmp_path):
    english, other = write_parallel(tmp_path, 300)
    short = write_lines(tmp_path / "cut.es", other.read_text().splitlines()[:-7])
    long = write_lines(tmp_path / "cut.en", english.read_text().splitlines())
    few = write_lines(tmp_path / "few.txt", spanish(small_set())[:-1])
    whole = write_lines(tmp_path / "whole.txt", spanish(small_set()))
    ours, own = ("--study", translated.id), ("--corpus", english, "--corpus", other)
    before = client.studies().total, len(translated.runs)
    for arguments, cause in {
        ("train", "--corpus", long, "--corpus", short): "300.*293|293.*300",
        ("train", *own, "--directions", "en-it"): "'it'|Italian",
        ("train", *own, "--directions", "en-de"): "need German.*has Spanish",
        ("train", *own, "--variant", "lamda=2"): "lamda.*lambda",
        ("train", *ours, "--steps", 9): "other settings.*--label",
        ("add", few, "--lang", "es", *ours): "335.*336|336.*335",
        ("add", whole, "--lang", "de", *ours): "Spanish",
        ("add", whole, "--lang", "es", "--label", "masculine", *ours): "another label",
    }.items():
        assert re.search(cause, refusal(run_cli("translation", *arguments, url=server.url)))
    assert (client.studies().total, len(client.study(translated.id).runs)) == before


@pytest.mark.drill
def test_a_hub_model_is_scored_and_swept_and_a_killed_training_goes_on(tmp_path, monkeypatch):
    branches, home = {"main": save_pretrained(tmp_path / "marian", "marian")}, tmp_path / "home"
    few = small_set().model_copy(update={"rows": small_set().rows[:12]})
    english, other = write_parallel(tmp_path, 600)
    text = "--corpus", english, "--corpus", other, "--challenge", write_set(tmp_path / "s", few)
    settings = SMALL | {"steps": 300, "checkpoints": 4, "layers": 1, "dropout": 0.1}
    with stand_in_hub(branches) as (address, _):
        monkeypatch.setenv("HF_ENDPOINT", address)
        monkeypatch.setenv("HF_HOME", str(tmp_path / "cache"))
        with Server(home) as server, Client(server.url) as client:
            started = succeed(server, "train", *text, "--variant", "none", *flags(settings))
            key, [run] = started["study"], started["runs"]
            eventually(lambda: client.checkpoints(run).total > 1)
            kill(server.descendants())
            assert client.checkpoints(run).total < 4
            mistyped = "add", "hf:lab/gone", "--study", key, "--wait"
            assert (
                "no open model lab/gone" in run_cli("translation", *mistyped, url=server.url).stderr
            )
            succeed(server, "add", "hf:lab/tiny", "--study", key, "--wait")
            study, (_, pretrained) = client.study(key), client.arms(key)
            assert pretrained.system.directions == ("en-es",)
            swept, scored = (pretrained.curves[n] for n in ("tau_sweep_es_bleu", "bleu_en_es"))
            assert (len(swept), swept[2].value) == (5, scored[0].value)
            assert answer(client, last_of(client, study, "lab/tiny").id, "Hello.").translation
            last = last_of(client, study, "baseline")
            assert (study.status, [*study.arms]) == ("finished", ["baseline", "lab/tiny"])
    rows = [r for r in generated_text(600, 0.6).rows["es"] if not is_held_out(english_key(r[0]))]
    *_, undisturbed = Trainer(Bitext({"es": rows}), study.runs[0].system.settings, 0).run()
    assert last.tensor_hash == undisturbed.tensor_hash()
