"""Request and response bodies. Their class names appear in the OpenAPI document."""

from dataclasses import fields
from typing import Annotated, Any, Literal

from fastapi import UploadFile
from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, create_model

from gistmill.config.generation import GenerationOptions
from gistmill.document.parsing import FORMATS
from gistmill.inference.length import Ending

MAX_TEXTS = 1000
MAX_FILES = 100

_BOUNDS: dict[str, dict[str, Any]] = {
    **{name: {"le": 1_000_000} for name in ("max_words", "max_bytes", "length", "sentences")},
    "ratio": {"gt": 0, "le": 1},
    "focus": {"max_length": 2000, "pattern": r"\S"},
}
"""The bounds of a request's generation options, beyond those of `GenerationOptions`."""
GENERATION_FIELDS: dict[str, Any] = {
    field.name: (field.type, Field(field.default, **field.metadata | _BOUNDS.get(field.name, {})))
    for field in fields(GenerationOptions)
}


def _convert_to_lower_case(value: object) -> object:
    return value.lower() if isinstance(value, str) else value


FormatName = Annotated[Literal[*FORMATS] | None, BeforeValidator(_convert_to_lower_case)]  # type: ignore[valid-type]


class SummarizeOptions(create_model("GenerationFields", **GENERATION_FIELDS)):  # type: ignore[misc]
    model_config = ConfigDict(extra="forbid", strict=True)

    model: str | None = Field(None, description="A loaded model. The default is the first.")
    format: FormatName = Field(
        None, description="By default plain text, unless it is recognizably HTML or subtitles."
    )
    explain: bool = Field(False, description="Include the attribution of each word.")


class One(SummarizeOptions):
    """A request for the summary of one text."""

    text: str


class Many(SummarizeOptions):
    """A request for the summaries of several texts."""

    texts: list[str] = Field(max_length=MAX_TEXTS)
    combine: bool = Field(False, description="Return one object, which summarizes all the texts.")


class Files(SummarizeOptions):
    """A form with files. A table has a document per row, and a mailbox one per message."""

    model_config = ConfigDict(strict=False)  # every value of a form is a string

    files: list[UploadFile] = Field(max_length=MAX_FILES)
    combine: bool = Field(False, description="Return one object, which summarizes all the files.")


class Word(BaseModel):
    text: str
    shares: dict[Literal["copy", "concept", "topic", "vocabulary"], float]
    source: tuple[int, int] | None = Field(description="A span of the text, in characters.")
    topic: int | None


class Source(BaseModel):
    start: int
    end: int
    document: str | None = Field(
        None, description="The file's name or, with `combine`, the text's position from 1."
    )
    page: int | None = Field(None, description="The page of a PDF, from 1.")
    speaker: str | None = None
    time: float | None = Field(None, description="Seconds from the start of the recording.")


class Sentence(BaseModel):
    text: str
    sources: list[Source] = Field(description="The sentences of the text that it is made from.")
    support: float | None = Field(None, description="With `verify`, its probability of entailment.")
    section: str | None = Field(None, description="With `by_section`, its heading.")


class Row(BaseModel):
    """As a row of `gistmill summarize --jsonl`."""

    id: int | str = Field(description="The text's position from 1, or the file's name.")
    summary: str = Field(description="One sentence per line.")
    ending: Ending
    read: float = Field(description="The fraction of the text that the model considered.")
    foreign: bool = Field(description="Whether the text seems to be in another language.")
    sentences: list[Sentence]
    document: str | None = Field(
        None, description="With `explain`, any text extracted from markup."
    )
    words: list[Word] | None = Field(None, description="Present with `explain`.")


class Health(BaseModel):
    status: Literal["ok"]
    models: list[str]


class Problem(BaseModel):
    detail: str
