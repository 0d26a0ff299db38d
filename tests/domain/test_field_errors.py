"""A refused value is named by its field, with the value and the fix, not as pydantic would."""

import re
from itertools import product

import pytest

from biasline.domain.axes.axis import Axis
from biasline.domain.errors import InputError
from biasline.domain.field_errors import labelled
from biasline.domain.files.documents import read_mapping
from biasline.domain.importing.imports import ImportPlan, InspectionRequest
from biasline.domain.presets import TrainingSettings
from biasline.domain.reported.requests import ResultsRequest
from biasline.domain.studies.attribution import ForkRequest
from biasline.domain.studies.requests import StudyRequest
from biasline.domain.translation.requests import TrainingRequest
from biasline.domain.translation.settings import TranslationSettings
from tests.support.axes import AGE

SOUND = {
    StudyRequest: {"corpus": "generated"},
    TrainingSettings: {},
    TranslationSettings: {},
    TrainingRequest: {},
    ImportPlan: {},
    InspectionRequest: {"hub": "lab/tiny"},
    ResultsRequest: {"files": [{"upload": "a", "path": "a.csv"}]},
    ForkRequest: {"change": "swap"},
    Axis: AGE.as_file(),
}
PARSER = r"should|valid (int|num|str|dict|list|tuple|bool)|\^|instance of|function-|\w\.\d+\.\w"
ODD = [None, "", "x y", "x" * 6_000, -1, 0.5, 10**40, True, [], [[1]], {"a": []}]


def message(shape, **fields):
    with pytest.raises(InputError) as caught:
        shape.parse(SOUND[shape] | fields)
    return caught.value


@pytest.mark.parametrize(
    ("shape", "fields", "expected"),
    [
        (TrainingSettings, {"width": "2"}, "width cannot be '2'; it must be at least 4."),
        (TrainingSettings, {"layers": "two"}, "layers cannot be 'two'; it must be a whole number."),
        (
            TrainingSettings,
            {"schedule": "x"},
            "schedule cannot be 'x'; choose 'plateau' or 'linear'.",
        ),
        (
            TrainingSettings,
            {"device": "gpu"},
            "device cannot be 'gpu'; it must be auto, cpu, cuda,",
        ),
        (StudyRequest, {"seeds": [0, -1]}, "item 2 of seeds cannot be -1; it must be at least 0."),
        (StudyRequest, {"name": "x" * 300}, "name has 300 characters; it must have at most 200."),
        (StudyRequest, {"corpus": {"valid": "a"}}, "train in corpus is required."),
    ],
)
def test_a_message_has_the_field_the_value_and_the_fix(shape, fields, expected):
    assert str(message(shape, **fields)).startswith(expected)


def test_a_form_names_the_field_by_its_label():
    groups = [{"name": "old", "words": ["old"]}, {"name": "young", "words": ["x" * 999]}]
    labels = {"groups.1.name": "Second group", "groups.1.words": "Words of the second group"}
    text = labelled(message(Axis, groups=groups), labels)
    assert text.startswith("“Words of the second group” cannot be 'xxx")


@pytest.mark.parametrize(
    ("name", "text"), [("WEATs", "sport:\n  X: [golf, polo\n"), ("a.json", '{\n"X": [golf, polo]}')]
)
def test_a_fault_of_syntax_is_told_by_its_line(name, text):
    with pytest.raises(InputError, match=r"indentation up to line 2 \(“.*golf, polo.*”\)\.$"):
        read_mapping(text, name)


@pytest.mark.parametrize("shape", SOUND, ids=lambda shape: shape.__name__)
def test_no_field_of_a_request_is_refused_in_the_words_of_pydantic(shape):
    refusals = []
    for name, value in product(shape.model_fields, ODD):
        try:
            shape.parse(SOUND[shape] | {name: value})
        except InputError as error:
            refusals.append(str(error))
    assert refusals
    assert [text for text in refusals if re.search(PARSER, text)] == []
