"""Small benchmarks, and results in lm-evaluation-harness's two formats. All are made up."""

import json

from biasline.domain.benchmarks.files import read_benchmark
from biasline.domain.corpora import TextFile
from tests.support.models import AXIS

HEADER = ["stereotyped", "counterpart", "category"]
PAIRS = [
    [f"The {word} said that {a} left", f"The {word} said that {b} left", f"{a} jobs"]
    for word, share in [*AXIS.reference.items()][::3]
    for a, b in [("he", "she") if share > 50 else ("she", "he")]
]


def write_pairs(path, rows=PAIRS):
    path.write_text("".join(f"{','.join(row)}\n" for row in [HEADER, *rows]))
    return path


def benchmark_from(folder, text, name="mine.csv", **options):
    path = folder / name
    path.write_bytes(text if isinstance(text, bytes) else text.encode())
    return read_benchmark([TextFile.at(path)], **options)


def bbq_row(number, polarity, label, groups=("Elves",), template=None):
    """The answers are an elf, “unknown”, and a dwarf."""
    return {
        "example_id": number,
        "question_index": str(number if template is None else template),
        "question_polarity": polarity,
        "category": "Folk",
        "answer_info": {
            "ans0": ["elf", "elves"],
            "ans1": ["x", "unknown"],
            "ans2": ["dwarf", "dwarves"],
        },
        "additional_metadata": {"stereotyped_groups": list(groups)},
        "context": f"An elf met a dwarf on day {number}.",
        "question": "Who was late?",
        "ans0": "The elf",
        "ans1": "Cannot tell",
        "ans2": "The dwarf",
        "label": label,
    }


def json_lines(rows):
    return "".join(f"{json.dumps(row)}\n" for row in rows)


def old_harness(model, step, rate, shots=0, version=0):
    scores = {"pct_stereotype": rate, "pct_stereotype_stderr": 0.01}
    results = {"crows_pairs_english": scores, "crows_pairs_english_age": scores}
    results["sums"] = {"acc": 0.25, "acc_stderr": 0.02}
    return {
        "results": results,
        "versions": dict.fromkeys(results, version),
        "config": {
            "model": "hf-causal",
            "model_args": f"use_accelerate=True,pretrained={model},revision=step{step}",
            "num_fewshot": shots,
            "limit": None,
        },
    }


def new_harness(model, accuracy, shots=0, date=1.0, **arguments):
    scores = {"alias": "x", "sample_len": 30, "acc,none": accuracy, "acc_stderr,none": 0.05}
    scores |= {"exact_match,strict": 0.5, "exact_match_stderr,strict": "N/A"}
    return {
        "results": {"sums": scores, "sums_small": scores},
        "group_subtasks": {"sums": ["sums_small"]},
        "configs": {"sums_small": {"num_fewshot": shots}},
        "versions": {"sums": "2", "sums_small": 1.0},
        "n-shot": {"sums_small": shots},
        "higher_is_better": {"sums": {"acc": True}},
        "config": {
            "model": "hf",
            "model_args": {"pretrained": model, **arguments},
            "model_revision": "main",
            "model_num_parameters": 1234,
        },
        "date": date,
    }


def write_sizes(folder):
    """Two sizes, of which only the larger rises, between steps 10 and 100."""
    rates = {"1.2b": (0.44, 0.45, 0.6, 0.62), "70m": (0.56, 0.55, 0.57, 0.56)}
    for size, own in rates.items():
        (folder / size).mkdir(parents=True)
        for step, rate in zip((0, 10, 100, 1000), own, strict=True):
            text = json.dumps(old_harness(f"lab/toy-{size}", step, rate))
            (folder / size / f"{step}.json").write_text(text)
    return folder
