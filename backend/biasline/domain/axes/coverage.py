"""How many of an axis's words a model has."""

from pydantic import Field

from biasline.domain.schema import Schema


class Coverage(Schema):
    """Each count stands beside the number that the axis lists."""

    seed_pairs: tuple[int, int]
    targets: tuple[int, int]
    missing: list[str]
    tests: dict[str, list[tuple[int, int]]] = Field({}, description="Each WEAT's X, Y, A and B.")
    warnings: list[str] = []

    @property
    def summary(self) -> str:
        return "{} of {} seed pairs and {} of {} target words".format(
            *self.seed_pairs, *self.targets
        )
