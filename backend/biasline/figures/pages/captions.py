"""What a download, a finding or a report says a chart was made from."""

from dataclasses import dataclass

from biasline.domain.formatting import listing
from biasline.domain.studies.study import AxisEntry, Study
from biasline.figures.chart import seed_names
from biasline.figures.pages.base import Basis, Content, PageData, seeds_of
from biasline.figures.pages.cautions import generated_marks


@dataclass(frozen=True)
class Caption:
    """If it is `dated`, the name of the timeline's checkpoint goes between its two parts."""

    start: str
    dated: bool
    end: str
    runs: str = ""  # its arm and seeds, for a file's name

    def at(self, checkpoint: str | None) -> str:
        return self.start + f"; {checkpoint}" * bool(self.dated and checkpoint) + self.end


def basis_of(source: PageData, content: Content, card: str) -> Basis:
    return content.bases.get(card) or Basis(source.runs)


def caption_of(source: PageData, content: Content, card: str) -> Caption:
    if members := content.overlays.get(card):
        origins = ". ".join(_origin(each.study, Basis(each.runs)) for each in members)
        overlaid = [run for each in members for run in each.runs]
        return Caption(origins, False, "", _seeds_in_brief(Basis(overlaid)))
    basis, word = basis_of(source, content, card), content.choices.get("word")
    start = _origin(source.study, basis) + (f"; {word.value}" if word else "")
    moves = any(run.arm not in basis.fixed_steps for run in basis.runs)
    dated = moves and content.charts[card].scenes is not None
    runs = f"{basis.runs[0].arm} " * source.study.names_arm + _seeds_in_brief(basis)
    runs = _seeds_in_brief(basis) if source.study.translation else runs
    if (other := content.other) is None:
        return Caption(start, dated, f"; {basis.beside}" * bool(basis.beside), runs)
    theirs = Caption(f". B: {_origin(other.study, Basis(other.runs))}", dated, "")
    return Caption(f"A: {start}", dated, theirs.at(other.checkpoint), runs)


def _seeds_in_brief(basis: Basis) -> str:
    seeds = seeds_of(basis.runs)
    return f"seed {seeds[0]}" if len(seeds) == 1 else f"{len(seeds)} seeds"


def systems_named(basis: Basis) -> str:
    """Translation systems, each with its seeds. A hub model or a file has none."""
    alike: dict[str, list[str]] = {}
    for arm in dict.fromkeys(run.arm for run in basis.runs):
        runs = [run for run in basis.runs if run.arm == arm]
        about = ""
        if runs[0].system and runs[0].system.settings:
            step = basis.fixed_steps.get(arm)
            at = "" if step is None else f", at step {step:,}"
            about = f" ({seed_names(seeds_of(runs))}{at})"
        alike.setdefault(about, []).append(f"“{arm}”")
    return "; ".join(listing(names, len(names)) + about for about, names in alike.items())


def _origin(study: Study, basis: Basis) -> str:
    corpus = study.corpus
    kinds = ["generated text"] * bool(corpus and corpus.generated)
    kinds += ["selected sentences"] * bool(corpus and corpus.selected)
    kinds += generated_marks(study)
    if study.translation:
        return "; ".join([study.name, *kinds, systems_named(basis)])
    if (entry := AxisEntry.of(study.axis)).label != "gender":
        kinds.append(
            f"{entry.label} axis" + " (model-labelled)" * ("model-labelled" in entry.origin)
        )
    kinds += [f"arm “{basis.runs[0].arm}”"] * study.names_arm
    return "; ".join([study.name, *kinds, seed_names(seeds_of(basis.runs))])
