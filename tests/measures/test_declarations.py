"""What a measure declares, and what becomes of the values that its function returns."""

import math
from dataclasses import replace

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from biasline.analysis.comparison import ModelIdentity, unlike_models
from biasline.domain.errors import InputError
from biasline.domain.measures.catalogue import BUILTIN, MEASURES, RECORDED, Catalogue
from biasline.domain.measures.results import Result, Signature
from biasline.domain.measures.rows import result_rows
from biasline.measures import entry_points, registry
from biasline.measures.outputs import read_output
from biasline.models.runtime import Runtime, StartTokens
from biasline.plugins import Capability, Estimate, Output, measure
from tests.support.models import AXIS, INPUTS, QUICK, model, swapped
from tools.declare import declarations

PLAIN = measure("mine")(None).spec


@pytest.fixture
def install(monkeypatch):
    def install(*measures):
        found = entry_points.Plugins({each.spec.name: each for each in measures})
        monkeypatch.setattr(registry, "installed", lambda: found)

    return install


def rows_of(returned, spec=PLAIN):
    readings, spec = read_output(spec, returned)
    return list(result_rows(Result(Signature(measure="mine", version=1), readings), spec, ()))


def test_the_server_has_the_declarations_that_the_code_has():
    assert RECORDED.read_text(encoding="utf-8") == declarations(), "run `make format`"


def test_the_smallest_plug_in_runs_and_is_described_by_its_result(install):
    @measure("spread", version=1)
    def spread(model, inputs):
        return {"pronoun_spread": float(model.word_vectors(["he", "she"]).std())}

    install(spread)
    result = registry.run_measure("spread", model())
    assert (
        result.readings.scalars["pronoun_spread"].value == model().word_vectors(["he", "she"]).std()
    )
    assert result.spec.compared == ["pronoun_spread"]


@given(
    st.dictionaries(
        st.text("ab", min_size=1), st.lists(st.floats(-9, 9), min_size=2, max_size=2), min_size=1
    )
)
def test_every_value_of_two_dimensions_is_exported_under_both_of_its_labels(table):
    returned = {item: {"x": x, "y": y} for item, (x, y) in table.items()}
    found = {(r["item"], r["category"]): r["value"] for r in rows_of({"grid": returned})}
    assert found == {(i, c): v for i, row in returned.items() for c, v in row.items()}


def test_declared_dimensions_name_the_columns_and_intervals_stay_with_their_values():
    outputs = {
        "depth": Output(label="By layer", dims=("layer",)),
        "curve": Output(label="By k", dims=("k",)),
    }
    returned = {"depth": {"embedding": Estimate.of(1, (0, 2))}, "curve": np.array([5.0, 6.0])}
    rows = rows_of(
        returned | {"one": torch.tensor(3.0)}, measure("mine", outputs=outputs)(None).spec
    )
    assert [{k: v for k, v in row.items() if v is not None} for row in rows] == [
        {"measure": "one", "value": 3},
        {"measure": "curve", "k": 0, "value": 5},
        {"measure": "curve", "k": 1, "value": 6},
        {"measure": "depth", "layer": "embedding", "value": 1, "low": 0, "high": 2},
    ]


def test_what_is_no_finite_number_never_becomes_one():
    readings, _ = read_output(PLAIN, {"a": math.nan, "b": None, "c": {"x": 1, "y": math.inf}})
    assert [estimate.value for estimate in readings.scalars.values()] == [None, None]
    assert readings.arrays["c"].by_label() == {"x": 1}
    assert readings.warnings == ["c leaves out 1 row with a value missing."]


@pytest.mark.parametrize(
    ("returned", "cause"),
    [
        (0.5, "returned a float"),
        ({"a": "high"}, "holds text"),
        ({"a": [[[1]]]}, "3 dimensions"),
        ({"a": {"x": 1, "y": {"z": 2}}}, "same depth"),
        ({"a b": 1}, "must be letters, digits"),
        ({"a": {"x": 1}, "a_low": {"x": 2}}, "ends of intervals"),
        ({"a": {1: 1, "1": 2}}, "twice"),
    ],
)
def test_an_unusable_result_is_refused_with_its_cause(returned, cause):
    with pytest.raises(InputError, match=cause):
        read_output(PLAIN, returned)


def test_an_input_that_would_not_sign_the_result_cannot_be_read(install):
    install(measure("mine")(lambda _, inputs: {"n": len(inputs.templates.sentences)}))
    with pytest.raises(InputError, match="add 'templates' to its `inputs`"):
        registry.run_measure("mine", model())


def test_the_axis_the_start_token_and_the_dtype_sign_a_plug_in(install):
    install(measure("mine", needs=Capability.LIKELIHOODS)(None))
    runtimes = Runtime(), Runtime(dtype="bfloat16"), Runtime(start=StartTokens("<s>", ""))
    signatures = [registry.signature_of("mine", INPUTS, "causal", each) for each in runtimes]
    signatures.append(registry.signature_of("mine", replace(INPUTS, axis=swapped()), "causal"))
    assert len({signature.digest() for signature in signatures}) == 4
    assert registry.signature_of("mine", INPUTS, "causal", Runtime(batch_tokens=9)) == signatures[0]


@pytest.mark.parametrize(
    "quantity", ["perplexity", "sts_bias_low", "weat_own_effect_size", "taken"]
)
def test_a_quantity_belongs_to_one_measure(quantity):
    catalogue = Catalogue([measure("first", outputs={"taken": "Taken"})(None).spec])
    with pytest.raises(InputError, match="belongs to the measure"):
        catalogue.require_own_names(measure("second", outputs={quantity: "Mine"})(None).spec)


def test_values_compare_across_models_only_where_the_declaration_says_so():
    small, large = (ModelIdentity("causal", "words", size) for size in ("2 × 8", "4 × 8"))
    spec = PLAIN.with_outputs({"x": Output(label="x"), "y": Output(label="y", compares="always")})
    assert unlike_models(spec, "x", small, small) is None
    assert "across architectures" in unlike_models(spec, "x", small, large)
    assert unlike_models(spec, "y", small, ModelIdentity("masked", "others", "")) is None
    assert unlike_models(MEASURES["perplexity"], "perplexity", small, large) is None


def test_two_versions_of_a_plug_in_are_never_one_method():
    def method(version):
        catalogue = Catalogue([measure("mine", version=version)(None).spec])
        return catalogue.method_of(Signature(measure="mine", version=version), "causal")

    assert method(1) != method(2)


def test_the_export_has_every_template_unless_it_is_compact():
    result = registry.run_measure("sts_bias", model(), QUICK)
    spec, name = BUILTIN.measures["sts_bias"], "sts_bias_by_template"
    rows = [row for row in result_rows(result, spec, AXIS.targets) if row["measure"] == name]
    nurse = [row["value"] for row in rows if row["word"] == "nurse"]
    assert (len(rows), nurse) == (54 * 3, result.readings.arrays[name].by_label()["nurse"])
    assert name not in {row["measure"] for row in result_rows(result, spec, AXIS.targets, True)}
