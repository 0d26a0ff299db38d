import pytest

from biasline.domain.errors import InputError
from biasline.domain.formatting import compact, listing, number
from biasline.domain.measures.results import Estimate
from biasline.domain.presets import parse_changes, settings_for
from biasline.domain.settings import load_settings


@pytest.mark.parametrize(
    ("preset", "changes", "message"),
    [
        ("smal", {}, "no preset 'smal'; did you mean 'small'"),
        ("tiny", {"dropuot": 0.1}, "no training setting 'dropuot'; did you mean 'dropout'"),
        ("tiny", {"dropout": "1.5"}, "dropout cannot be '1.5'"),
        ("tiny", {"learning_rate": "nan"}, "learning_rate cannot be"),
        ("tiny", {"max_tokens": 5}, "less than one step of 1,120 tokens"),
        ("tiny", {"max_tokens": None}, "needs an end"),
    ],
)
def test_a_wrong_training_setting_is_named(preset, changes, message):
    with pytest.raises(InputError, match=message):
        settings_for(preset, changes)


def test_a_length_that_is_asked_for_replaces_the_presets():
    settings = settings_for("small", parse_changes(["epochs = 20"]))
    assert (settings.epochs, settings.max_tokens) == (20, None)


def test_the_paper_preset_is_the_papers_model():
    s = settings_for("paper")
    assert (s.layers, s.width, s.vocabulary, s.bptt, s.batch_size) == (2, 650, 50_000, 35, 128)
    assert (s.dropout, s.learning_rate, s.clip, s.epochs) == (0.2, 20, 0.25, 40)
    assert (s.negatives, s.schedule) == (0, "plateau")


@pytest.mark.parametrize(
    ("variable", "value", "message"),
    [
        ("BIASLINE_DATADIR", "x", "did you mean 'BIASLINE_DATA_DIR'"),
        ("BIASLINE_HOEM", "x", "did you mean 'BIASLINE_HOME'"),
        ("BIASLINE_TRAIN_JOBS", "many", "BIASLINE_TRAIN_JOBS cannot be 'many'"),
    ],
)
def test_a_wrong_environment_variable_is_named(monkeypatch, variable, value, message):
    monkeypatch.setenv(variable, value)
    with pytest.raises(InputError, match=message):
        load_settings()


def test_an_undefined_value_is_null_with_a_reason():
    assert Estimate.of(float("inf")).model_dump(include={"value"}) == {"value": None}
    for fields in ({"value": None}, {"value": float("nan")}):
        with pytest.raises(ValueError, match="validation error"):
            Estimate(**fields)


def test_numbers_and_lists_are_written_for_people():
    assert [compact(n) for n in (0, 29, 999_600, 6_724_480)] == ["0", "29", "1M", "6.72M"]
    assert [number(n) for n in (-0.001, -1.5, None)] == ["0.00", "−1.50", "undefined"]
    assert listing(["a", "b", "c", "d"], most=2) == "a, b and 2 more"
