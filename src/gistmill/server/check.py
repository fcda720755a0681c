"""`POST /check`: score each sentence of a summary by its support in the document."""

import asyncio
from typing import Annotated, Any

from fastapi import APIRouter, HTTPException, Request, params
from fastapi.responses import Response
from pydantic import BaseModel, ConfigDict, Field

from gistmill.errors import GistmillError
from gistmill.faithfulness.entailment import get_entailment_scorer
from gistmill.faithfulness.senders import parse_with_senders
from gistmill.faithfulness.support import check_summaries
from gistmill.server.responses import ERROR_RESPONSES, create_json_response, declare_curl_example
from gistmill.server.schema import FormatName
from gistmill.server.validation import create_body_type

MAX_PAIR_COUNT = 1000
MAX_SUMMARY_CHARACTERS = 20_000
"""This bounds the time for which one pair occupies the model."""

SummaryText = Annotated[str, Field(max_length=MAX_SUMMARY_CHARACTERS)]


class CheckOptions(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True)

    format: FormatName = None


class CheckOne(CheckOptions):
    document: str
    summary: SummaryText


class CheckMany(CheckOptions):
    documents: list[str] = Field(max_length=MAX_PAIR_COUNT)
    summaries: list[SummaryText] = Field(max_length=MAX_PAIR_COUNT)


class Evidence(BaseModel):
    text: str
    start: int
    end: int
    speaker: str | None = None
    time: float | None = None


class CheckedSentence(BaseModel):
    text: str
    support: float = Field(description="From 0 to 1. A sentence below 0.5 is unsupported.")
    evidence: list[Evidence]
    missing_numbers: list[str] = Field(description="Numerals that the document does not state.")


class CheckRow(BaseModel):
    """As a row of `gistmill check --jsonl`."""

    id: int = Field(description="The pair's position in the request, from 1.")
    support: float | None = Field(description="The lowest sentence's; null for an empty summary.")
    mean_support: float | None
    sentences: list[CheckedSentence]


CheckBody: Any = create_body_type(
    '"document" and "summary", or "documents" and "summaries"',
    document=CheckOne,
    documents=CheckMany,
)


def _check_pair(number: int, text: str, summary: str, format_name: str | None) -> dict[str, object]:
    try:
        document = parse_with_senders(text, format_name, f"document {number}")
    except GistmillError as error:
        raise HTTPException(422, str(error)) from None
    try:
        scorer = get_entailment_scorer()
    except GistmillError as error:
        raise HTTPException(503, str(error)) from None
    [result] = check_summaries(scorer, [(document, summary)])
    return {"id": number, **result.as_dict()}


def create_check_router(dependencies: list[params.Depends]) -> APIRouter:
    """Return the router of `/check`. The entailment model is loaded by the first request."""
    router = APIRouter(dependencies=dependencies, responses=ERROR_RESPONSES)
    model_lock = asyncio.Lock()  # concurrent requests alternate pair by pair

    example = declare_curl_example(
        """--json '{"document": "Rain closed the port.", "summary": "The port closed."}'"""
    )

    @router.post("/check", response_model=CheckRow | list[CheckRow], openapi_extra=example)
    async def check(request: Request, body: CheckBody) -> Response:
        """Check `summary` into one object, or `summaries` into a list of them."""
        if isinstance(body, CheckOne):
            pairs = [(body.document, body.summary)]
        elif len(body.documents) == len(body.summaries):
            pairs = list(zip(body.documents, body.summaries, strict=True))
        else:
            raise HTTPException(422, "documents and summaries must have the same length.")
        rows = []
        for number, pair in enumerate(pairs, 1):
            async with model_lock:
                if await request.is_disconnected():
                    raise HTTPException(400, "The client disconnected.")
                rows.append(await asyncio.to_thread(_check_pair, number, *pair, body.format))
        return create_json_response(rows[0] if isinstance(body, CheckOne) else rows)

    return router
