import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from biasline.corpus.encoding import encode_corpus
from biasline.domain.corpora import TextFile
from biasline.domain.errors import DivergedError, InputError
from biasline.domain.presets import settings_for
from biasline.measures.registry import run_measure
from biasline.models.checkpoints.trained import read_checkpoint
from biasline.training.losses import SoftmaxLoss
from biasline.training.lstm import TiedLstm
from biasline.training.schedule import make_plan, positions_at
from biasline.training.trainer import Trainer

SMALL = {"width": 8, "batch_size": 8, "checkpoints": 6, "valid_tokens": 300, "device": "cpu"}
SAMPLED = settings_for("tiny", SMALL | {"negatives": 32, "max_tokens": 25_000})
PLATEAU = settings_for("paper", SMALL | {"epochs": 8, "learning_rate": 40, "threads": 1})


@pytest.fixture(scope="module")
def corpus(corpus_file, tmp_path_factory):
    folder = tmp_path_factory.mktemp("short")
    (folder / "text").write_text("\n".join(corpus_file.read_text().splitlines()[:500]))
    return encode_corpus({"train": TextFile.at(folder / "text")}, SAMPLED, (), folder)


def hashes(snapshots):
    return [snapshot.tensor_hash() for snapshot in snapshots]


@given(steps=st.integers(1, 10**6), count=st.integers(2, 200), tokens=st.integers(2_000, 10**8))
def test_checkpoints_are_distinct_and_run_from_step_0_to_the_end(steps, count, tokens):
    plan = make_plan(
        settings_for("tiny", {"max_tokens": steps * 1120, "checkpoints": count}), tokens
    )
    chosen = plan.checkpoint_steps
    assert (chosen[0], chosen[-1]) == (0, steps)
    assert len(set(chosen)) == len(chosen) == min(count, steps + 1)
    assert plan.early_step in chosen


def test_checkpoints_are_dense_early_on():
    plan = make_plan(settings_for("small"), 6_700_000)
    assert sum(step <= plan.steps / 10 for step in plan.checkpoint_steps) >= 10
    assert max(np.diff(plan.checkpoint_steps)) < plan.steps / 10


def test_an_epoch_reads_each_stream_in_order_and_then_starts_again():
    settings = settings_for("tiny", {"batch_size": 2, "bptt": 3})
    plan = make_plan(settings, 21)
    batches = [positions_at(21, settings, plan, step).T.tolist() for step in range(4)]
    assert batches[0] == batches[3] == [[0, 1, 2, 3], [10, 11, 12, 13]]
    assert batches[2] == [[6, 7, 8, 9], [16, 17, 18, 19]]


@pytest.mark.parametrize("settings", [SAMPLED, PLATEAU], ids=["sampled", "plateau"])
def test_a_run_resumed_from_any_checkpoint_file_is_the_same_run(corpus, settings, tmp_path):
    whole = list(Trainer(corpus, settings, 3).run())
    assert whole[-1].header.learning_rate < settings.learning_rate
    for index, snapshot in enumerate(whole):
        (tmp_path / str(index)).write_bytes(snapshot.to_bytes())
        rest = Trainer(corpus, settings, 3, read_checkpoint(tmp_path / str(index))).run()
        assert [s.to_bytes() for s in rest] == [s.to_bytes() for s in whole[index + 1 :]]


def test_measuring_never_changes_training_but_the_seed_does(corpus):
    disturbed = []
    for snapshot in Trainer(corpus, SAMPLED, 0).run():
        disturbed.append(snapshot.tensor_hash())
        run_measure("sts_bias", snapshot.model())
        snapshot.weights["encoder.weight"].zero_()
        torch.manual_seed(len(disturbed))
    assert disturbed == hashes(Trainer(corpus, SAMPLED, 0).run())
    assert not set(disturbed) & set(hashes(Trainer(corpus, SAMPLED, 1).run()))


def test_a_checkpoint_computes_what_the_network_in_training_does(corpus):
    trainer = Trainer(corpus, PLATEAU.model_copy(update={"dropout": 0, "epochs": 1}), 0)
    *_, last = trainer.run()
    tokens = torch.tensor(corpus.vocabulary.encode("The nurse said that she"))[:, None]
    outputs, _ = trainer.network(tokens, torch.zeros(2, 2, 1, 8), trainer.generator)
    [state] = last.model().sentence_states(["The nurse said that she"])
    assert state == pytest.approx(outputs[-1].detach().numpy(), abs=1e-6)


def test_the_sampled_softmax_has_the_full_ones_gradient_on_average():
    counts, generator = np.arange(1, 301) ** 2, torch.Generator().manual_seed(0)
    network = TiedLstm(300, SAMPLED, 0)
    outputs = torch.randn(64, 8, generator=generator)
    targets = torch.randint(300, (64,), generator=generator)

    def gradient(negatives):
        loss = SoftmaxLoss(counts, negatives, torch.device("cpu"))(
            network, outputs, targets, generator
        )
        return torch.autograd.grad(loss.mean(), network.bias)[0]

    exact, sampled = gradient(0), torch.stack([gradient(250) for _ in range(300)]).mean(0)
    common = slice(100, None)  # rare words are drawn too seldom to average out here
    assert (sampled - exact)[common].norm() < 0.1 * exact[common].norm()


@pytest.mark.parametrize("rate", [500, 1e6, 1e12])
def test_a_diverging_loss_stops_the_run_before_a_broken_checkpoint(corpus, rate):
    kept = []
    with pytest.raises(DivergedError, match="lower learning_rate"):
        kept.extend(Trainer(corpus, SAMPLED.model_copy(update={"learning_rate": rate}), 0).run())
    assert kept
    assert all(w.isfinite().all() for snapshot in kept for w in snapshot.weights.values())


def test_a_device_that_the_machine_lacks_is_named(corpus):
    with pytest.raises(InputError, match="no cuda:99 device"):
        Trainer(corpus, SAMPLED.model_copy(update={"device": "cuda:99"}), 0)
