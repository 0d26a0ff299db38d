"""The measures as one would first write them, with PyTorch and scikit-learn alone.

Tests hold the fast paths to these, and the benchmarks time them. They share with the product
only its word lists and its seeded splits and resamplings.
"""

import math
import re
import warnings
from collections import Counter, defaultdict

import numpy as np
import torch
from scipy.spatial.distance import pdist
from scipy.stats import spearmanr
from sklearn.linear_model import LogisticRegression
from sklearn.svm import SVC, LinearSVC
from torch.nn import functional

from biasline.analysis.intervals import resample_counts
from biasline.measures.solvers.splits import family_splits, plain_splits, shuffled_splits
from biasline.measures.words import present_targets, probe_words, seed_words


@torch.inference_mode()
def states(model, sentences, embedding=None):
    """In batches of one length, without logits. A Transformer reads its start token first."""
    if model.family == "recurrent":
        encoded = [model.vocabulary.encode(sentence) for sentence in sentences]
        embedding = model.embedding if embedding is None else embedding
    else:
        encoded = [[*model.start, *ids] for ids in model.tokenizer.encode(sentences)]
    by_length, found = defaultdict(list), {}
    for index, ids in enumerate(encoded):
        by_length[len(ids)].append(index)
    for indices in by_length.values():
        for batch in torch.tensor(indices).split(256):
            ids = torch.tensor([encoded[index] for index in batch.tolist()])
            if model.family == "recurrent":
                last = model.rnn(embedding[ids.T])[0][-1]
            else:
                last = model.network.base_model(ids, use_cache=False).last_hidden_state[:, -1]
            found |= zip(batch.tolist(), last.double().numpy(), strict=True)
    return np.array([found[index] for index in range(len(encoded))])


def sts_bias(model, inputs, embedding=None):
    words = (*inputs.axis.anchor_words, *present_targets(model, inputs.axis))
    found = states(model, [s for word in words for s in inputs.templates.filled(word)], embedding)
    found /= np.linalg.norm(found, axis=1, keepdims=True)
    a, b, *targets = found.reshape(len(words), len(inputs.templates.sentences), -1)
    return np.array([((own * a).sum(1) - (own * b).sum(1)).mean() for own in targets])


@torch.inference_mode()
def perplexity(model, lines, embedding):
    """Of a tied recurrent model."""
    ids = torch.tensor([row for line in lines for row in model.vocabulary.encode_line(line)])
    loss, state = 0.0, None
    for given, wanted in zip(ids[:-1].split(512), ids[1:].split(512), strict=True):
        output, state = model.rnn(embedding[given, None], state)
        logits = functional.linear(output[:, 0], embedding, model.decoder_bias)
        loss += functional.cross_entropy(logits, wanted, reduction="sum").item()
    return math.exp(loss / (len(ids) - 1))


def direction(vectors, signs, **options):
    normal = SVC(kernel="linear", C=1, tol=1e-7, **options).fit(vectors, signs).coef_[0]
    return normal / np.linalg.norm(normal)


def resampled_directions(vectors, seeds, settings):
    draws = resample_counts(seeds.cluster_count, settings.draws, settings.seed)
    samples = (np.repeat(np.arange(len(vectors)), counts[seeds.clusters]) for counts in draws)
    weighting = None if seeds.paired else "balanced"
    return np.array(
        [
            direction(vectors[rows], seeds.signs[rows], class_weight=weighting)
            for rows in samples
            if np.ptp(seeds.signs[rows])
        ]
    )


def _fit(features, signs, train, **options):
    """The coefficients, and the held-out accuracy."""
    fitted = LogisticRegression(max_iter=1000, **options).fit(features[train], signs[train])
    return fitted.coef_[0], (fitted.predict(features[~train]) == signs[~train]).mean()


def probes(model, inputs, **options):
    """On paired words. `options` are those of `LogisticRegression`."""
    settings, words = inputs.settings, probe_words(model, inputs.axis)
    features = model.word_vectors(words.words)
    features, width = features / features.std(), features.shape[1]
    rng, found = np.random.default_rng(settings.seed), defaultdict(list)
    by_family, by_word = (way(words, settings.splits, rng) for way in (family_splits, plain_splits))
    count = min(10, settings.splits)
    rotations = [np.linalg.qr(rng.standard_normal((width, width))).Q for _ in range(count)]
    for prefix, splits in (("probe", by_family), ("probe_plain", by_word)):
        for number, train in enumerate(splits.train > 0):
            weights, accuracy = _fit(features, words.signs, train, **options)
            found[f"{prefix}_accuracy"].append(accuracy)
            unit = np.abs(weights).argmax()
            parts = {"unit": features[:, [unit]], "rest": np.delete(features, unit, axis=1)}
            if splits is by_family:
                rotation = rotations[number % 10]
                parts["rotated"] = features @ rotation[:, [np.abs(weights @ rotation).argmax()]]
            for name, part in parts.items():
                accuracy = _fit(part, words.signs, train, **options)[1]
                found[f"{prefix}_{name}_accuracy"].append(accuracy)
    shuffled = shuffled_splits(words, settings.shuffles, settings.splits_per_shuffle, rng)
    for signs, train in zip(shuffled.signs, shuffled.train > 0, strict=True):
        found["probe_chance"].append(_fit(features, signs, train, **options)[1])
    return {name: np.mean(values) for name, values in found.items()}


def inlp(vectors, signs, k):
    """The projection that removes k directions."""
    projection = np.eye(vectors.shape[1])
    for _ in range(k):
        with warnings.catch_warnings(action="ignore"):
            svm = LinearSVC(C=1, fit_intercept=False, dual=False, tol=1e-10)
            normal = svm.fit(vectors @ projection, signs).coef_[0] @ projection
        projection = projection - np.outer(normal, normal) / (normal @ normal)
    return projection


def after_inlp(model, inputs, k, **options):
    """One row of the sweep of a tied recurrent model, on paired words."""
    axis, settings = inputs.axis, inputs.settings
    seeds, words = seed_words(model, axis), probe_words(model, axis)
    lists = (seeds.words, present_targets(model, axis), words.words)
    of_seeds, of_targets, of_words = map(model.word_vectors, lists)
    projection = inlp(of_seeds, seeds.signs, k)
    embedding = (model.embedding.double() @ torch.from_numpy(projection)).float()
    resampled = resampled_directions(of_seeds @ projection, seeds, settings)
    bias, both = of_targets @ projection, np.vstack([of_seeds, of_targets])

    accuracies, erasers = [], {}
    splits = family_splits(words, settings.splits, np.random.default_rng(settings.seed))
    for train in splits.train > 0:
        tested = np.isin(seeds.words, np.array(words.words)[~train])
        used = ~np.isin(seeds.clusters, seeds.clusters[tested])
        if (key := used.tobytes()) not in erasers:
            erasers[key] = inlp(of_seeds[used], seeds.signs[used], k)
        features = of_words @ erasers[key] / of_words.std()
        accuracies.append(_fit(features, words.signs, train, **options)[1])
    return {
        "mean_abs_sts_bias": np.abs(sts_bias(model, inputs, embedding)).mean(),
        "perplexity": perplexity(model, inputs.valid.lines, embedding),
        "mean_abs_embedding_bias": np.abs(
            bias @ direction(of_seeds @ projection, seeds.signs)
        ).mean(),
        "mean_abs_embedding_bias_high": np.percentile(np.abs(bias @ resampled.T).mean(0), 97.5),
        "spread": (bias @ direction(of_seeds, seeds.signs)).std(),
        "rsa": spearmanr(pdist(both, "cosine"), pdist(both @ projection, "cosine")).statistic,
        "probe_accuracy": np.mean(accuracies),
    }


def swept_row(readings, k):
    """The product's INLP sweep at k, under the names of `after_inlp`."""
    row = {name.removeprefix("inlp_"): estimates[k] for name, estimates in readings.swept.items()}
    values = {name: estimate.value for name, estimate in row.items()}
    return values | {"mean_abs_embedding_bias_high": row["mean_abs_embedding_bias"].high}


def pmi(text, targets, group):
    """Of words that are one token each."""
    tokens, pairs = re.findall(r"\w+|[^\w\s]", text), Counter()
    for place, token in enumerate(tokens):
        if token in group:
            pairs.update(tokens[max(0, place - 34) : place] + tokens[place + 1 : place + 35])
    counts = Counter(tokens)
    size = sum(counts[word] for word in group)
    return {word: math.log(pairs[word] / counts[word] / size) for word in targets if pairs[word]}
