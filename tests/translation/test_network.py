"""The Transformer and its temperature: what must hold whatever the weights."""

import itertools
import math

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.nn import functional

from biasline.domain.translation.settings import Temperature
from biasline.translation.attention import Attention, Pass
from biasline.translation.batches import pad
from biasline.translation.decoding import decode, longest_translation
from biasline.translation.temperature import LearnedTemperature
from biasline.translation.tokenizer import END, START
from tests.support.translation import EVERY_KIND, PIECES, network, sentences, small_settings

CPU = torch.device("cpu")
each_kind = pytest.mark.parametrize("tau", EVERY_KIND, ids=lambda tau: tau.label)
and_baseline = pytest.mark.parametrize(
    "tau", [None, *EVERY_KIND], ids=lambda tau: tau.label if tau else "baseline"
)


def logits(model, sources, targets, **options):
    """In one pass with no cache, as in training."""
    pieces, lengths = pad(sources, CPU)
    shared = Pass(lengths, **options)
    model.encode("en", pieces, shared)
    return model.logits("es", model.decode("es", pad(targets, CPU)[0], shared))


@each_kind
def test_at_tau_1_the_model_is_exactly_the_baseline(tau):
    batch = sentences(7, 3, 5), sentences(4, 6, 2, seed=1)
    baseline, records = logits(network(), *batch), []
    assert torch.equal(logits(network(tau, stirred=False), *batch, records=records), baseline)
    having = [seen for seen in records if seen.temperature is not None]
    assert [seen.placement for seen in having] == [*tau.placement] * 2
    assert all((seen.temperature == 1).all() for seen in having)
    assert not torch.allclose(logits(network(tau), *batch), baseline, atol=1e-4)


@and_baseline
def test_a_sentence_is_the_same_alone_and_in_a_padded_batch(tau):
    model, sources, targets = network(tau), sentences(2, 9, 5), sentences(8, 3, 5, seed=1)
    together = logits(model, sources, targets)
    for row, source, target in zip(together, sources, targets, strict=True):
        assert torch.allclose(row[: len(target)], logits(model, [source], [target])[0], atol=1e-5)
    for beam in (1, 3):
        alone = [decode(model, "en-es", [source], beam)[0] for source in sources]
        assert decode(model, "en-es", sources, beam) == alone
        assert len({tuple(row) for row in alone}) > 1


@and_baseline
def test_no_later_piece_reaches_an_earlier_position(tau):
    model, source, [target] = network(tau), sentences(6), sentences(8, seed=1)
    whole = logits(model, source, [target])[0]
    for kept in range(1, len(target)):
        changed = logits(model, source, [target[:kept] + [END] * (len(target) - kept)])[0]
        assert torch.equal(changed[:kept], whole[:kept])
        assert not torch.allclose(changed[kept], whole[kept])
        assert torch.allclose(logits(model, source, [target[:kept]])[0], whole[:kept], atol=1e-5)


@each_kind
def test_the_weights_of_tau_get_gradient_from_the_start(tau):
    model, targets = network(tau, stirred=False), sentences(6, 6, seed=1)
    predicted = logits(model, sentences(7, 4), targets)[:, :-1]
    functional.cross_entropy(predicted.mT, torch.tensor(targets)[:, 1:]).backward()
    gradients = [p.grad for name, p in model.named_parameters() if ".temperature." in name]
    assert len(gradients) == 4
    assert all(grad.isfinite().all() and grad.abs().max() > 1e-7 for grad in gradients)


@given(st.integers(1, 30), st.integers(1, 30), st.integers(1, 24), st.booleans())
def test_tau_is_the_formula_with_torchs_adaptive_pooling(rows, columns, size, is_max):
    settings = Temperature(pool_size=size, pooling="max" if is_max else "average", bound=3)
    random, tau = torch.Generator().manual_seed(rows), LearnedTemperature(settings)
    tau.weight.data = torch.randn(size, size, generator=random) / size**2
    tau.bias.data = torch.tensor(0.2)
    x = torch.randn(1, 30, 30, generator=random)
    pool = functional.adaptive_max_pool2d if is_max else functional.adaptive_avg_pool2d
    exponent = (pool(x[:, :rows, :columns], size) * tau.weight).sum().item() + 0.2
    found = tau(x, torch.tensor([[rows]]), torch.tensor([columns])).item()
    assert found == pytest.approx(3 ** math.tanh(exponent), rel=1e-4)


@pytest.mark.parametrize("learned", [1, 2.5])
def test_attention_divides_its_scores_by_tau_and_the_root_of_the_head_size(learned):
    layer = Attention(small_settings(Temperature()), "encoder")
    layer.temperature.bias.data = torch.tensor(math.atanh(math.log(learned, 4)))
    x = torch.randn(1, 5, 32, generator=torch.Generator().manual_seed(0))
    parts = layer.query(x), *layer.key_value(x).chunk(2, -1)
    heads = (part.view(1, 5, 2, 16).transpose(1, 2) for part in parts)
    mixed = functional.scaled_dot_product_attention(*heads, scale=1 / (learned * 0.5 * 4))
    found = layer(x, Pass(torch.tensor([5]), fixed_temperature=0.5))
    assert torch.allclose(found, layer.output(mixed.transpose(1, 2).flatten(2)), atol=1e-5)


def allowed(model, source, prefix):
    """Log-probabilities of the next piece, with no cache."""
    found = logits(model, [source], [[START, *prefix]])[0, -1].detach()
    found[:END] = -math.inf
    return found.log_softmax(-1)


@and_baseline
def test_cached_greedy_decoding_is_decoding_without_a_cache(tau):
    model, [source], written = network(tau), sentences(4), []
    while len(written) < longest_translation(len(source)):
        if (piece := allowed(model, source, written).argmax().item()) == END:
            break
        written.append(piece)
    assert len(written) > 2
    assert decode(model, "en-es", [source]) == [written]


@pytest.mark.parametrize("tau", [None, Temperature(placement="decoder+cross", pool_size=3)])
@pytest.mark.parametrize("seed", range(3))
def test_the_beam_is_a_plain_beam_search(tau, seed):
    model, [source], beam = network(tau, seed=seed), sentences(3, seed=seed), 3
    model.embeddings["es"].data[END] *= 3
    live, ended = [(0.0, [])], []
    for length in itertools.count(1):
        if length > longest_translation(len(source)):
            ended += [((t + allowed(model, source, p)[END].item()) / length, p) for t, p in live]
            break
        options = [
            (total + scores[piece], [*prefix, piece])
            for total, prefix in live
            for scores in [allowed(model, source, prefix).tolist()]
            for piece in range(PIECES)
        ]
        options.sort(reverse=True)
        ended += [(total / length, row[:-1]) for total, row in options[:beam] if row[-1] == END]
        live = [option for option in options if option[1][-1] != END][:beam]
        if len(ended) >= beam:
            break
    assert decode(model, "en-es", [source], beam) == [max(ended)[1]]
