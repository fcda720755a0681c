"""`gistmill serve`: the summarization API and its web page."""

import asyncio
import os
from collections.abc import Callable, Mapping
from concurrent.futures import Future
from functools import partial
from importlib.metadata import version
from typing import Annotated, Any

from fastapi import APIRouter, FastAPI, Form, HTTPException, Request, params
from fastapi.exceptions import RequestValidationError
from fastapi.responses import Response

from gistmill.config.generation import GenerationOptions
from gistmill.config.settings import MAX_BEAM
from gistmill.document.combination import combine_documents
from gistmill.document.document import Document
from gistmill.document.parsing import FORMATS, parse_text
from gistmill.errors import GistmillError
from gistmill.inference.model import Model
from gistmill.inference.summary import Summary
from gistmill.reports.explanation import Explanation
from gistmill.server.authentication import require_token
from gistmill.server.batcher import Batcher, QueueFullError
from gistmill.server.check import create_check_router
from gistmill.server.pages import render_page
from gistmill.server.reference import render_reference_page
from gistmill.server.request_limits import (
    BUSY_MESSAGE,
    RETRY_HEADERS,
    UPLOAD_LIMITS,
    RequestLimitMiddleware,
)
from gistmill.server.responses import ERROR_RESPONSES, create_json_response, declare_curl_example
from gistmill.server.result import build_page_result
from gistmill.server.schema import GENERATION_FIELDS, MAX_FILES, Files, Health, Many, One, Row
from gistmill.server.uploads import parse_uploads
from gistmill.server.validation import create_body_type, handle_validation_error

TextBody: Any = create_body_type('either "text" or "texts"', text=One, texts=Many)
FilesBody = Annotated[Files, Form(media_type="multipart/form-data")]


def _parse_documents(body: One | Many | Files) -> list[Document]:
    if isinstance(body, Files):
        documents = parse_uploads(body.files, body.format)
    else:
        texts = [body.text] if isinstance(body, One) else body.texts
        documents = [parse_text(text, body.format, f"text {n}") for n, text in enumerate(texts, 1)]
    is_combined = not isinstance(body, One) and body.combine
    return [combine_documents(documents)] if is_combined else documents


def _compute_attributions(summary: Summary) -> Summary:
    """Return `summary` with its `words` cached, so that this slow step runs on a worker thread."""
    _ = summary.words
    return summary


async def _wait_for_disconnect(request: Request) -> None:
    while (await request.receive())["type"] != "http.disconnect":
        pass


async def _gather_while_connected[T](request: Request, futures: list[Future[T]]) -> list[T]:
    """Return the results of `futures`, or raise as soon as the client of `request` disconnects."""

    async def gather_results() -> list[T]:
        return [await asyncio.wrap_future(future) for future in futures]

    results = asyncio.create_task(gather_results())
    disconnect = asyncio.create_task(_wait_for_disconnect(request))
    try:
        await asyncio.wait([results, disconnect], return_when=asyncio.FIRST_COMPLETED)
        if not results.done():
            raise HTTPException(400, "The client disconnected.")
        return results.result()
    finally:
        results.cancel()
        disconnect.cancel()


class _SummarizationService:
    """Answers requests with `models`, through one batcher."""

    def __init__(self, models: Mapping[str, Model]) -> None:
        self._models, self._batcher = models, Batcher(os.process_cpu_count() or 1)
        self._names_by_case = {name.casefold(): name for name in models}

    def _get_model(self, name: str | None) -> Model:
        name = next(iter(self._models)) if name is None else name
        name = name if name in self._models else self._names_by_case.get(name.casefold(), name)
        if name not in self._models:
            raise HTTPException(422, f"model: choose from {', '.join(self._models)}.")
        return self._models[name]

    async def _summarize_body[T](
        self, request: Request, body: One | Many | Files, postprocess: Callable[[Summary], T]
    ) -> list[tuple[Document, T]]:
        """Return each document of `body` with `postprocess` of its summary."""
        futures: list[Future[T]] = []
        try:
            options = GenerationOptions(**body.model_dump(include=set(GENERATION_FIELDS)))
            pipeline = self._get_model(body.model).pipeline
            documents = await asyncio.to_thread(_parse_documents, body)
            futures = self._batcher.submit(pipeline, options, documents, postprocess)
            results = await _gather_while_connected(request, futures)
            return list(zip(documents, results, strict=True))
        except GistmillError as error:
            raise HTTPException(422, str(error)) from None
        except QueueFullError:
            raise HTTPException(503, BUSY_MESSAGE, RETRY_HEADERS) from None
        finally:
            self._batcher.cancel(futures)

    async def respond_with_rows(self, request: Request, body: One | Many | Files) -> Response:
        """Return the rows of `gistmill summarize --jsonl` for `body`."""
        to_row = partial(Summary.as_dict, explain=body.explain)
        results = await self._summarize_body(request, body, to_row)
        rows = [{"id": d.name or number, **row} for number, (d, row) in enumerate(results, 1)]
        return create_json_response(rows[0] if isinstance(body, One) or body.combine else rows)

    async def respond_to_page(self, request: Request, body: One | Files) -> Response:
        """Return what the web page shows and downloads for `body`."""
        results = await self._summarize_body(request, body, _compute_attributions)
        explanations = [Explanation(d.name or "", d, summary) for d, summary in results]
        model = self._get_model(body.model)
        return create_json_response(await asyncio.to_thread(build_page_result, explanations, model))


def _create_summarization_router(
    service: _SummarizationService, dependencies: list[params.Depends]
) -> APIRouter:
    router = APIRouter(dependencies=dependencies, responses=ERROR_RESPONSES)
    text_example = declare_curl_example("""--json '{"text": "...", "max_words": 40}'""")
    files_example = declare_curl_example("-F files=@report.pdf -F sentences=3")

    @router.post("/summarize", response_model=Row | list[Row], openapi_extra=text_example)
    async def summarize(request: Request, body: TextBody) -> Response:
        """Summarize `text` into one object, or `texts` into a list of them unless `combine`."""
        return await service.respond_with_rows(request, body)

    @router.post("/summarize/files", response_model=Row | list[Row], openapi_extra=files_example)
    async def summarize_files(request: Request, body: FilesBody) -> Response:
        """Summarize `files` into a list of objects, or into one with `combine`."""
        return await service.respond_with_rows(request, body)

    @router.post("/explanation", include_in_schema=False)
    async def explain_text(request: Request, body: One) -> Response:
        return await service.respond_to_page(request, body)

    @router.post("/explanation/files", include_in_schema=False)
    async def explain_files(request: Request, body: FilesBody) -> Response:
        return await service.respond_to_page(request, body)

    return router


def create_summarization_app(models: Mapping[str, Model], token: str | None = None) -> FastAPI:
    """Return the app that serves `models` by name. If `token` is set, summarizing requires it."""
    app = FastAPI(title="gistmill", version=version("gistmill"), docs_url=None, redoc_url=None)
    app.add_middleware(RequestLimitMiddleware, upload_suffix="/files")
    app.add_exception_handler(RequestValidationError, handle_validation_error)
    authentication = require_token(token, "Bearer")
    app.include_router(_create_summarization_router(_SummarizationService(models), authentication))
    app.include_router(create_check_router(authentication))

    @app.get("/health", name="health")
    async def get_health() -> Health:
        """List the loaded models."""
        return Health(status="ok", models=list(models))

    @app.get("/", include_in_schema=False)
    async def get_home_page() -> Response:
        return render_page(
            "home.html",
            models=list(models),
            requires_token=bool(token),
            formats=FORMATS,
            max_beam=MAX_BEAM,
            max_files=MAX_FILES,
            max_upload_bytes=UPLOAD_LIMITS.max_bytes,
        )

    @app.get("/docs", include_in_schema=False)
    async def get_reference_page(request: Request) -> Response:
        return render_reference_page(app.openapi(), str(request.base_url), bool(token))

    return app
