"""Reading lists as the `axes` commands do. Keywords other than files are answers."""

import pytest

from biasline.domain.axes.files import AxisFiles, finish_axis, load_draft
from biasline.domain.corpora import TextFile
from biasline.domain.files.lists import ListFile
from biasline.domain.files.questions import Answer, Answers, QuestionError


def draft_of(main, second_group=None, targets=(), reference=None, **answers):
    def file(path):
        return TextFile.at(path) if hasattr(path, "suffix") else path

    files = AxisFiles(file(main), file(second_group), [*map(file, targets)], file(reference))
    return load_draft(files, Answers(Answer(topic=k, value=v) for k, v in answers.items()))


def read_draft(text, name):
    return draft_of(ListFile(text, name))


def axis_from(main, **more):
    return finish_axis(draft_of(main, **more), "it")[0]


def question_of(main, **more):
    with pytest.raises(QuestionError) as raised:
        draft_of(main, **more)
    return raised.value.question
