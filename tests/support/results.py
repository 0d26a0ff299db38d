"""Studies whose results come from real measures of made-up models."""

from datetime import UTC, datetime

from biasline.domain.measures.catalogue import CHECKPOINT_MEASURES
from biasline.domain.measures.series import ArraySeries, Frame, Point, RunResults, Series
from biasline.domain.presets import settings_for
from biasline.domain.studies.bundles import Bundle, BundledResult
from biasline.measures.registry import run_measure
from tests.support.models import INPUTS


def moment(index):
    return {"step": 10 * index, "tokens": 1000 * index, "epoch": index / 10}


def run_of(series=None, arrays=None, seed=0, complete=True):
    """By name, then by checkpoint: `series` has values, and `arrays` has {word: value}."""

    def points(values):
        return [
            Point(**moment(i), **(v if isinstance(v, dict) else {"value": v}))
            for i, v in enumerate(values)
        ]

    def frames(values):
        return [
            Frame(**moment(i), labels=list(v), values=list(v.values()))
            for i, v in enumerate(values)
        ]

    return RunResults(
        run=f"run-{seed}",
        seed=seed,
        arm="baseline",
        complete=complete,
        checkpoints=[],
        series={
            name: Series(measure=name, label=name, signature="s", points=points(values))
            for name, values in (series or {}).items()
        },
        arrays={
            name: ArraySeries(name=name, label=name, signature="s", frames=frames(values))
            for name, values in (arrays or {}).items()
        },
    )


def bundle_of(models, name="Generated models", inputs=INPUTS, sweeps=("inlp", "random")):
    """One run with a checkpoint for each model; the last one is swept."""
    checkpoints = []
    for index, model in enumerate(models):
        names = [*CHECKPOINT_MEASURES, *(sweeps if index == len(models) - 1 else ())]
        results = [BundledResult.of(run_measure(name, model, inputs)) for name in names]
        about = {"tensor_hash": str(index), "train_loss": None, "learning_rate": None}
        checkpoints.append({**moment(index), **about, "results": results})
    run = {
        "name": name,
        "seed": 0,
        "arm": "baseline",
        "status": "finished",
        "checkpoints": checkpoints,
    }
    run |= {"error": None, "timetable": None, "hardware": None, "settings": settings_for("tiny")}
    templates = inputs.templates
    return Bundle(
        name=name,
        created_at=datetime(2026, 1, 1, tzinfo=UTC),
        preset="tiny",
        axis=inputs.axis,
        templates={
            "name": templates.name,
            "count": len(templates.sentences),
            "digest": templates.digest(),
        },
        sentences=templates.sentences,
        provenance={},
        corpus={
            "name": "none",
            "generated": True,
            "selected": False,
            "licence": None,
            "results": [],
        },
        runs=[run],
    )


def send_bundle(client, bundle, folder):
    path = folder / "sent.biasline"
    path.write_bytes(bundle.to_bytes())
    return client.import_bundle(client.upload(path).id)
