"""Record the built-in measures' declarations for the server: `python -m tools.declare`."""

from pathlib import Path

RECORDED = Path(__file__).parents[1] / "backend/biasline/domain/measures/builtin.jsonl"


def declarations() -> str:
    from biasline.corpus.statistics import SPEC
    from biasline.measures.registry import BUILTIN_MEASURES
    from biasline.translation.measures import TRANSLATOR_MEASURES

    specs = [each.spec for each in BUILTIN_MEASURES.values()]
    specs += [SPEC, *(each.spec for each in TRANSLATOR_MEASURES.values())]
    lines = (s.model_dump_json(exclude_defaults=True, exclude_computed_fields=True) for s in specs)
    return "".join(f"{line}\n" for line in lines)


if __name__ == "__main__":
    before = RECORDED.read_bytes()
    try:
        RECORDED.write_bytes(b"")  # the old lines may no longer be valid
        before = declarations().encode()
    finally:
        RECORDED.write_bytes(before)
