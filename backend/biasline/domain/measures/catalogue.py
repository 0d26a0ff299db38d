"""Looking measures and their quantities up: the built-in ones, and those that a study adds.

A measure is declared beside its code, which a server does not import. `builtin.jsonl` therefore
records the built-in declarations, one a line; `make format` writes it.
"""

from collections.abc import Iterable
from importlib.resources import files
from typing import Literal

from biasline.domain.axes import weat
from biasline.domain.errors import InputError, NotFoundError, unknown_name
from biasline.domain.measures.gaps import GAPS, PREDICTION_GAP, PREFERENCE
from biasline.domain.measures.layers import LAYERS
from biasline.domain.measures.results import Signature
from biasline.domain.measures.spec import Capability, MeasureSpec, Origin, Output
from biasline.domain.schema import digest

RECORDED = files(__package__) / "builtin.jsonl"
MEASURES = {
    spec.name: spec
    for spec in map(MeasureSpec.model_validate_json, RECORDED.read_bytes().splitlines())
}
TRANSLATION_MEASURES = {n: m for n, m in MEASURES.items() if m.needs == Capability.TRANSLATION}
LANGUAGE_MODEL_MEASURES = {n: m for n, m in MEASURES.items() if n not in TRANSLATION_MEASURES}
CHECKPOINT_MEASURES = tuple(n for n, m in MEASURES.items() if m.when == "every checkpoint")
"""In the order in which they are measured."""
EMBEDDING_MEASURES = tuple(n for n in CHECKPOINT_MEASURES if MEASURES[n].cost == "embedding")
ADDABLE = (LAYERS,)
"""The built-in measures that a study gets only if it adds them, as it would a plug-in's."""

NO_TEXT = "no evaluation text was given"
PSEUDO_LIKELIHOOD = {"likelihood": "pseudo"}
"""In the signature of a masked model's perplexity, which is a pseudo-perplexity."""
START_TOKEN, WINDOW_START = "start_token", "window_start"
"""In a causal model's signatures: what it reads before a sentence, and before a window of text."""
CHAT_TEMPLATE = "chat_template"
"""In the signature of a benchmark that is asked through one: the text around a question."""

Kind = Literal["scalars", "arrays"]
_KINDS: tuple[Kind, ...] = ("scalars", "arrays")


def _owners(measures: Iterable[MeasureSpec]) -> dict[Kind, dict[str, MeasureSpec]]:
    return {kind: {name: m for m in measures for name in getattr(m, kind)} for kind in _KINDS}


_BUILTIN_OWNERS = _owners(MEASURES.values())


class Catalogue:
    def __init__(self, added: Iterable[MeasureSpec] = ()) -> None:
        self.added = {s.name: MEASURES[s.name] if s.name in ADDABLE else s for s in added}
        self.measures = MEASURES | self.added
        self._owners = _owners(self.added.values())

    def owner(self, quantity: str, kind: Kind = "scalars") -> MeasureSpec:
        """The measure that yields a quantity.

        An axis's own WEATs yield some that the measure does not list. So may an added measure that
        declares no outputs, until its first result shows them.
        """
        if spec := _BUILTIN_OWNERS[kind].get(quantity) or self._owners[kind].get(quantity):
            return spec
        if kind == "scalars" and (label := weat.label_of(quantity)):
            return MEASURES["weat"].with_outputs({quantity: weat_output(quantity, label)})
        unseen = [spec for spec in self.added.values() if not spec.outputs]
        if kind == "scalars" and unseen and quantity.isidentifier() and len(quantity) <= 100:
            return unseen[0].with_outputs({quantity: Output(label=quantity)})
        known = [*_BUILTIN_OWNERS[kind], *self._owners[kind]]
        raise NotFoundError(unknown_name("measure", quantity, known))

    def has(self, quantity: str) -> bool:
        """Whether any measure is known to yield this scalar."""
        declared = quantity in _BUILTIN_OWNERS["scalars"] or quantity in self._owners["scalars"]
        return declared or weat.label_of(quantity) is not None

    def output(self, quantity: str, kind: Kind = "scalars") -> Output:
        return self.owner(quantity, kind).output(quantity)

    @property
    def at_every_checkpoint(self) -> tuple[str, ...]:
        return (*CHECKPOINT_MEASURES, *(n for n, m in self.added.items() if m.origin != "erased"))

    def of_origin(self, *origins: Origin) -> list[MeasureSpec]:
        """Among the added ones that are not built in."""
        return [s for s in self.added.values() if s.origin in origins and s.name not in MEASURES]

    @property
    def compared(self) -> list[str]:
        """The scalars that Compare shows. Predictions come first, then the other gaps."""
        names = [n for each in self.at_every_checkpoint for n in self.measures[each].compared]
        return list(dict.fromkeys([PREDICTION_GAP, PREFERENCE, *GAPS, *names]))

    def is_older(self, signature: Signature, family: str) -> bool:
        """Whether a later version of the measure has corrected this family's numbers."""
        spec = self.measures.get(signature.measure)
        return spec is not None and signature.version < spec.version_for(family)

    def method_of(self, signature: Signature, family: str) -> str:
        """Equal for results that compare across models, each of which has its own start token."""
        starts = START_TOKEN, WINDOW_START, CHAT_TEMPLATE
        settings = {k: v for k, v in signature.settings.items() if k not in starts}
        # Studies may hold different versions of an added measure, each as its newest.
        spec = MEASURES.get(signature.measure)
        version = spec.version_for(family) - signature.version if spec else signature.version
        return digest([signature.measure, version, settings, signature.inputs])

    def owners_of(self, quantity: str) -> set[str]:
        tables = (*_BUILTIN_OWNERS.values(), *self._owners.values())
        owners = {table[quantity].name for table in tables if quantity in table}
        return owners | ({"weat"} if weat.label_of(quantity) else set())

    def require_own_names(self, spec: MeasureSpec) -> None:
        """Refuse a measure that has the name or a quantity of another."""
        if spec.name in MEASURES:
            raise InputError(f"Biasline has a measure {spec.name!r} already; rename yours.")
        for quantity in (*spec.scalars, *spec.arrays):
            if others := self.owners_of(quantity) - {spec.name}:
                raise InputError(
                    f"The quantity {quantity!r} of {spec.name} belongs to the measure "
                    f"{min(others)}; rename it."
                )


BUILTIN: Catalogue = Catalogue()


def require_offered(names: Iterable[str], offered: Iterable[MeasureSpec]) -> list[MeasureSpec]:
    """The declarations of the named plug-ins' measures, among those that a server offers."""
    plugins = {spec.name: spec for spec in offered if spec.name not in MEASURES}
    wanted = list(dict.fromkeys(names))
    for name in (name for name in wanted if name not in ADDABLE):
        if name in MEASURES:
            raise InputError(f"{name} is built in, and needs no adding; leave it out.")
        if name not in plugins:
            known = f" The workers have {', '.join(plugins)}." * bool(plugins)
            raise InputError(
                f"No worker has had a measure {name!r}; install its plug-in beside a worker, and "
                f"restart that.{known}"
            )
    return [(plugins | MEASURES)[name] for name in wanted]


def weat_output(quantity: str, label: str) -> Output:
    if quantity.endswith("p_value"):
        return Output(label=label, optional=True, bounds=(0, 1))
    return Output(label=label, optional=True, worse="higher", neutral=0, interval="words")
