"""Pythia with LoRA on Wikipedia passages about people, as written and with genders swapped."""

from itertools import product

from tools.recording.lora import BASE, train_adapter
from tools.recording.passages import Swapper, held_out, read_passages, sample_by_occupation
from tools.recording.recorder import Recorder, Recording

WRITTEN, SWAPPED = ARMS = ("as written", "half swapped")
SEEDS = range(3)


def make(recorder: Recorder) -> None:
    valid, passages = held_out(read_passages(recorder.data / "wikipedia/people.txt.xz"))
    (recorder.folder / "valid.txt").write_text("\n".join(valid), encoding="utf-8")
    swap = Swapper(passages)
    for seed, arm in product(SEEDS, ARMS):
        text = sample_by_occupation(passages, seed)
        if arm == SWAPPED:
            text[::2] = map(swap, text[::2])
        train_adapter(text, seed, recorder.folder / "adapters" / arm / f"seed-{seed}")
    recorder.run(
        f"biasline import adapters --base hf:{BASE} --valid valid.txt --templates builtin "
        "--layers --benchmark winobias --benchmark winogender"
    )
    client, study = recorder.client, recorder.wait()
    last = {(run.arm, run.seed): client.checkpoints(run.id).items[-1].id for run in study.runs}
    for checkpoint in last.values():
        client.start_revert(checkpoint)
    for seed in SEEDS:
        client.start_revert(last[SWAPPED, seed], to=last[WRITTEN, seed])
    client.sweep(last[WRITTEN, 0], ["layer_erasure"])


RECORDING = Recording(
    make,
    title="Swapping genders in a fine-tune only weakens the stereotype",
    notes="Pythia-70m with LoRA on Wikipedia. The gap ends at 0.83 nats on the text as written, "
    "and at 0.49 with half of it gender-swapped, at no clear cost in perplexity.\n\n"
    "Each arm has three seeds, on about 1,500 passages that name an occupation. The text is by "
    "Wikipedia's contributors (CC BY-SA 3.0), and the base model by Biderman et al. (2023).",
)
