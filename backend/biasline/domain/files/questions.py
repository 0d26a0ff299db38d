"""What a word list leaves open about its meaning, and the user's answers."""

from collections.abc import Iterable, Sequence
from typing import Literal

from pydantic import Field

from biasline.domain.errors import InputError
from biasline.domain.schema import Schema, StrictSchema

Topic = Literal[
    "encoding",
    "sheet",
    "headings",
    "groups",
    "target_column",
    "reference_column",
    "decimal_mark",
    "high_for",
]


class Answer(StrictSchema):
    topic: Topic
    value: str
    file: str = Field("", description="The name of the file that it is for; else it is for all.")


class Question(Schema):
    topic: Topic
    file: str
    text: str
    choices: list[str]
    answer: str | None = None

    @property
    def flag(self) -> str:
        return "--" + self.topic.replace("_", "-")

    @property
    def options(self) -> str:
        *others, last = (f"“{choice}”" for choice in self.choices)
        return " or ".join(filter(None, [", ".join(others), last]))


class QuestionError(InputError):
    """A file that can be read in several ways. Each interface says how it takes the answer."""

    def __init__(self, question: Question, remedy: str = "") -> None:
        remedy = remedy or f"Answer “{question.topic}” with {question.options}."
        super().__init__(f"{question.text} {remedy}")
        self.question = question


class Answers:
    """`asked` gathers the questions that came up, for a form to show."""

    def __init__(self, given: Iterable[Answer] = ()) -> None:
        self._values = {(answer.topic, answer.file): answer.value for answer in given}
        self.asked: list[Question] = []

    def only_for(self, topic: Topic, file: str) -> str | None:
        return self._values.get((topic, file))

    def get(self, topic: Topic, file: str) -> str | None:
        return self.only_for(topic, file) or self.only_for(topic, "")

    def choose(self, topic: Topic, file: str, text: str, choices: Sequence[str]) -> str:
        """The choice that the user has made. Without one, reading stops with the question."""
        value = self.get(topic, file) or ""
        spelt = [c for c in choices if c == value] or [c for c in choices if _same(c, value)]
        answer = spelt[0] if spelt else None
        if value and not answer:
            text = f"{text} “{value[:80]}” is not among the choices."
        question = Question(topic=topic, file=file, text=text, choices=[*choices], answer=answer)
        self.asked.append(question)
        if answer is None:
            raise QuestionError(question)
        return answer


def _same(one: str, other: str) -> bool:
    return "".join(one.casefold().split()) == "".join(other.casefold().split())
