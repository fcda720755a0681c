"""`gistmill review`: pages on which raters select the best of several anonymized summaries."""

from collections.abc import Mapping, Sequence
from typing import Any
from urllib.parse import parse_qs, urlencode

from fastapi import FastAPI, Request
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import PlainTextResponse, RedirectResponse, Response

from gistmill.evaluation.study import CRITERIA, Study
from gistmill.server.authentication import require_token
from gistmill.server.pages import render_page
from gistmill.server.request_limits import RequestLimitMiddleware

_MAX_NAME_LENGTH = 80


def _normalize_name(name: str) -> str:
    return " ".join(name.split())[:_MAX_NAME_LENGTH]


def _parse_item_index(study: Study, number: str) -> int | None:
    """Return the item index that the string `number` spells, or None if `study` has none."""
    return int(number) if number in map(str, range(len(study.items))) else None


def _render_ballot(
    study: Study,
    rater: str,
    item_index: int | None,
    incomplete_vote: Mapping[str, Sequence[str]] | None = None,
) -> Response:
    """Render the form for an item, filled with `incomplete_vote` or else with any saved vote."""
    votes = study.read_rater_votes(rater)
    values: dict[str, Any] = {"rater": rater, "item_index": item_index, "votes": votes}
    if rater and item_index is not None:
        values["choices"] = study.shuffle_choices(rater, item_index)
        values["best"] = incomplete_vote or votes.get(item_index, {})
    return render_page(
        "review.html",
        422 if incomplete_vote else 200,
        study=study,
        criteria=CRITERIA,
        is_incomplete=bool(incomplete_vote),
        **values,
    )


def _record_vote(study: Study, form: dict[str, list[str]]) -> Response:
    """Record the vote in `form`, if it is complete and was rendered for `study`."""
    rater, number, study_id = (form.get(name, [""])[0] for name in ("rater", "number", "study"))
    rater, item_index = _normalize_name(rater), _parse_item_index(study, number)
    if study_id != study.id:
        return render_page("review.html", 409, rater=rater, is_stale=True)
    if not rater or item_index is None:
        return PlainTextResponse("A vote needs a `rater` and a valid document `number`.", 400)
    choices = study.shuffle_choices(rater, item_index)
    best = {
        criterion: [
            system
            for index, choice in enumerate(choices)
            if str(index) in form.get(criterion, [])
            for system in choice.systems
        ]
        for criterion in CRITERIA
    }
    if not all(best.values()):
        return _render_ballot(study, rater, item_index, best)
    study.record(rater, item_index, best)
    return RedirectResponse(f"?{urlencode({'rater': rater})}", 303)


def create_review_app(study: Study, token: str | None = None) -> FastAPI:
    """Return the app that collects votes for `study`. If `token` is set, every page requires it."""
    app = FastAPI(openapi_url=None, dependencies=require_token(token, "Basic"))
    app.add_middleware(RequestLimitMiddleware)

    @app.get("/")
    def get_ballot(rater: str = "", number: str = "") -> Response:
        """Show the item `number`, or else the first one that `rater` has not voted on."""
        rater, item_index = _normalize_name(rater), _parse_item_index(study, number)
        item_index = study.find_next_item(rater) if item_index is None else item_index
        return _render_ballot(study, rater, item_index)

    @app.post("/")
    async def record_vote(request: Request) -> Response:
        form = parse_qs((await request.body()).decode(errors="replace"))
        return await run_in_threadpool(_record_vote, study, form)

    return app
