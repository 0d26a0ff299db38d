"""What a team says about results: threads, findings with their sign-off, and the activity log."""

from datetime import datetime
from typing import Annotated, Any, Literal
from urllib.parse import parse_qsl, urlencode

from pydantic import AfterValidator, BeforeValidator, Field, JsonValue, StringConstraints
from pydantic.json_schema import SkipJsonSchema

from biasline.domain.measures.results import Signature
from biasline.domain.schema import Schema, StrictSchema, Text
from biasline.domain.studies.requests import NAME_LIMIT

TEXT_LIMIT = 20_000
CLAIM_LIMIT = 300
TAG_LIMITS = (20, 40)  # how many, and how long
VIEW_LIMIT = 8_000

FindingStatus = Literal["draft", "in_review", "changes_requested", "approved", "withdrawn"]
Verdict = Literal["submit", "recall", "approve", "request_changes", "withdraw"]
About = Literal["study", "checkpoint", "word", "chart", "finding"]
StudyState = Literal["active", "archived", "deleted"]

STATUS_NAMES: dict[FindingStatus, str] = {
    "draft": "draft",
    "in_review": "in review",
    "changes_requested": "changes requested",
    "approved": "approved",
    "withdrawn": "withdrawn",
}
# What the comment that tells of a decision starts with.
DECISION_LABELS = {status: f"**{name.capitalize()}.**" for status, name in STATUS_NAMES.items()}


def _within(limit: int, noun: str, needed: bool = True) -> AfterValidator:
    def check(text: str) -> str:
        text = text.replace("\r\n", "\n").strip()
        if len(text) > limit:
            raise ValueError(f"The {noun} has {len(text):,} characters; the limit is {limit:,}.")
        if needed and not text:
            raise ValueError(f"The {noun} is empty; write something first.")
        return text

    return AfterValidator(check)


def _split(tags: Any) -> Any:
    return [tag for tag in tags.split(",") if tag.strip()] if isinstance(tags, str) else tags


def _query(text: str) -> str:
    pairs = parse_qsl(text.removeprefix("?"), keep_blank_values=True)
    query = urlencode([pair for pair in pairs if pair[0] != "thread" and "\0" not in pair[1]])
    if len(query) > VIEW_LIMIT:  # quoting makes it longer
        raise ValueError(
            f"The view has {len(query):,} characters as an address; the limit is {VIEW_LIMIT:,}."
        )
    return query


CommentText = Annotated[Text, _within(TEXT_LIMIT, "comment")]
Prose = Annotated[Text, _within(TEXT_LIMIT, "text", needed=False)]
ClaimText = Annotated[Text, _within(CLAIM_LIMIT, "claim")]
Tags = Annotated[
    list[Annotated[Text, _within(TAG_LIMITS[1], "tag")]],
    BeforeValidator(_split),
    Field(max_length=TAG_LIMITS[0], description="A list, or one text with commas."),
]
Slug = Annotated[str, StringConstraints(pattern=r"^[a-z_-]{0,40}$")]
# The next one must fit PostgreSQL's integer too.
Version = Annotated[int, Field(ge=1, le=10**9, description="The one that the change was made to.")]


class Place(StrictSchema):
    """A page of a study in one state: its address is the whole of that state."""

    study: Text = Field(max_length=NAME_LIMIT)
    page: Slug = Field("", description="Empty for the Overview.")
    view: Annotated[Text, AfterValidator(_query)] = Field(
        "",
        description="The query of the page's address, like `step=300&words=nurse`.",
        json_schema_extra={"maxLength": VIEW_LIMIT},
    )
    chart: Slug | None = None

    @property
    def step(self) -> int | None:
        text = dict(parse_qsl(self.view)).get("step", "")
        return int(text) if text.isascii() and text.isdigit() and len(text) < 16 else None

    def in_view(self, view: str) -> "Place":
        return Place.parse(self.model_dump() | {"view": view})

    def link(self, thread: str | None = None) -> str:
        query = "&".join(filter(None, [self.view, thread and f"thread={thread}"]))
        path = f"/studies/{self.study}/{self.page}".rstrip("/")
        return path + f"?{query}" * bool(query) + f"#{self.chart}" * bool(self.chart)


class Person(Schema):
    id: str
    name: str


class Comment(Schema):
    id: int
    author: Person
    body: str = Field(description="Markdown.")
    version: int
    created_at: datetime
    edited_at: datetime | None

    @property
    def decision(self) -> str | None:
        """In a finding's thread, the label of the decision that it tells of."""
        first = self.body.partition("\n")[0]
        return first if first in DECISION_LABELS.values() else None


class Thread(Schema):
    id: str
    study_name: str
    place: Place
    about: About
    label: str = Field(description="The checkpoint, word, chart or claim that it is about.")
    finding: str | None
    resolved_by: Person | None
    comments: list[Comment]
    removed: int = Field(0, description="How many more it had, which have been removed.")
    unread: int = Field(description="Others' comments that the caller has not seen.")

    @property
    def link(self) -> str:
        return f"/findings/{self.finding}" if self.finding else self.place.link(self.id)

    def awaits(self, person: Person) -> bool:
        """Whether someone else's comment is the last, and neither a decision nor resolved."""
        if not self.comments or self.resolved_by:
            return False
        return self.comments[-1].author.id != person.id and not self.comments[-1].decision


class MethodsSections(Schema):
    """The sentences of a chart's methods that a report's methods take over."""

    measures: list[str] = []
    missing: list[str] = []
    uncertainty: list[str] = []
    inference: list[str] = []


class ChartSnapshot(Schema):
    """One chart or table as it was shown, with all that is needed to show it again."""

    title: str
    explanation: str
    note: str
    source: str = Field(description="The study, the seeds and the checkpoint.")
    cautions: list[str]
    figure: dict[str, JsonValue] | None = Field(description="Plotly's; null for a table.")
    height: int
    columns: list[str]
    digits: list[int | None] | None = Field(description="A table's decimals, by column.")
    rows: list[list[JsonValue]]
    view: str = Field(description="The view that it was drawn in, with the checkpoint named.")
    runs: list[str]
    other_study: str | None = None
    signatures: dict[str, Signature]
    methods: str
    references: list[str] = Field([], description="Those of the plug-ins that it rests on.")
    sections: SkipJsonSchema[MethodsSections] = Field(MethodsSections(), exclude=True)


class Methods(Schema):
    """How some results were made, for a paper."""

    paragraph: str
    references: list[str]
    signatures: str


class RelatedFinding(Schema):
    id: str
    claim: str
    status: FindingStatus


class FindingSummary(Schema):
    id: str
    study_name: str
    place: Place
    claim: str
    body: str
    author: Person
    status: FindingStatus
    reviewer: Person | None = Field(description="Who approved it, or asked for changes.")
    reviewed_at: datetime | None
    superseded: str | None = Field(description="How newer results differ from its own, if they do.")
    replaces: str | None
    original: RelatedFinding | None = Field(None, description="The one that it `replaces`.")
    revision: RelatedFinding | None = Field(
        None,
        description="Of its revisions and theirs, the newest that is approved, or else the "
        "newest that is not withdrawn.",
    )
    thread: str
    version: int
    created_at: datetime
    updated_at: datetime

    @property
    def is_revised(self) -> bool:
        """Whether an approved revision has taken its place."""
        return self.revision is not None and self.revision.status == "approved"

    @property
    def standing(self) -> int:
        """For sorting: what the team has agreed on comes first, and what it has dropped last."""
        order = ("approved", "in_review", "changes_requested", "draft", "revised", "withdrawn")
        is_replaced = self.is_revised and self.status != "withdrawn"
        return order.index("revised" if is_replaced else self.status)


class Finding(FindingSummary):
    drawing: ChartSnapshot
    results: list[int] = Field(description="The stored results that it rests on.")
    fingerprint: str = Field(description="The SHA-256 of the claim, the text and the drawing.")


class Activity(Schema):
    id: int
    time: datetime
    actor: Person
    action: str
    study: str | None
    subject: str | None
    text: str
    before: dict[str, JsonValue] = Field(description="Any text that an edit replaced.")


class ThreadRequest(StrictSchema):
    place: Place
    about: Literal["study", "checkpoint", "word", "chart"] = "study"
    label: Annotated[Text, _within(CLAIM_LIMIT, "label", needed=False)] = ""
    body: CommentText


class Reply(StrictSchema):
    body: CommentText


class CommentChange(Reply):
    version: Version


class Resolution(StrictSchema):
    resolved: bool


class FindingRequest(StrictSchema):
    place: Place = Field(description="It must name a chart.")
    claim: ClaimText
    body: Prose = ""
    replaces: Text | None = Field(None, description="The finding that this one revises.")


class FindingChange(StrictSchema):
    version: Version
    claim: ClaimText | None = None
    body: Prose | None = None
    redraw: bool = Field(False, description="Pin the same view to today's results.")
    place: Place | None = Field(None, description="Pin another chart or view of the same study.")


class Decision(StrictSchema):
    verdict: Verdict
    version: Version
    note: Prose = ""


class StudyChange(StrictSchema):
    version: Version | None = Field(None, description="Needed to change the name, tags or notes.")
    name: Annotated[Text, _within(NAME_LIMIT, "name")] | None = None
    tags: Tags | None = None
    notes: Prose | None = None
    archived: bool | None = None


def overlaid_studies(view: str) -> list[str]:
    """Those whose arms a view of Compare names."""
    return [value.partition(":")[0] for key, value in parse_qsl(view) if key == "arms"]
