"""A mock of the Hugging Face hub's HTTP API, in this process. It opens no socket."""

import hashlib
import re
from contextlib import contextmanager
from urllib.parse import unquote

import httpx2
import huggingface_hub
import pytest
from huggingface_hub.utils._http import default_client_factory

COMMIT = "0123456789abcdef" * 2 + "01234567"
_ROUTE = re.compile(
    r"(?:/api/models)?/(?P<name>[^/]+/[^/]+)"
    r"(?:/(?P<action>revision|tree|resolve)/(?P<revision>[^/]+)(?:/(?P<file>.+))?)?"
)


def build_error(status, code):
    return httpx2.Response(status, headers={"X-Error-Code": code})


class MockHub:
    """Serves the directories in `repositories` by name. Every revision resolves to `COMMIT`."""

    def __init__(self, repositories):
        self.repositories, self.revisions = repositories, {"main", "v1", "refs/pr/1", COMMIT}
        self.requests = []
        """The action, the revision and the file name of each request."""
        self.file_errors = {}
        """By file name: a response, or an exception to raise."""

    def list_downloads(self):
        return {file for action, _, file in self.requests if action == "resolve"}

    def handle_request(self, request):
        route = _ROUTE.fullmatch(request.url.raw_path.decode().partition("?")[0])
        if route is None:
            return httpx2.Response(404)
        name, action, revision, file = route.groups()
        try:
            files = {path.name: path for path in self.repositories[name].iterdir()}
        except KeyError:
            return build_error(404, "RepoNotFound")
        self.requests.append((action, revision := unquote(revision or "main"), file))
        if revision not in self.revisions:
            return build_error(404, "RevisionNotFound")
        if action == "tree":
            rows = [
                {"type": "file", "path": key, "size": path.stat().st_size, "oid": COMMIT}
                for key, path in files.items()
            ]
            return httpx2.Response(200, json=rows)
        if action != "resolve":
            return httpx2.Response(200, json={"id": name, "sha": COMMIT})
        if isinstance(error := self.file_errors.get(file), Exception):
            raise error
        content = files[file].read_bytes()
        headers = {"X-Repo-Commit": COMMIT, "ETag": hashlib.sha1(content).hexdigest()}
        return error or httpx2.Response(200, headers=headers, content=content)


@contextmanager
def serve_hub(repositories, cache_directory):
    """Route the hub client to a `MockHub`, with empty caches in `cache_directory`."""
    hub = MockHub(repositories)
    transport = httpx2.MockTransport(hub.handle_request)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_CACHE_HOME", str(cache_directory))
        patch.setattr(huggingface_hub.constants, "HF_HUB_CACHE", str(cache_directory / "hub"))
        patch.setattr(huggingface_hub.constants, "HF_HUB_DISABLE_IMPLICIT_TOKEN", True)
        huggingface_hub.set_client_factory(lambda: httpx2.Client(transport=transport))
        try:
            yield hub
        finally:
            huggingface_hub.set_client_factory(default_client_factory)
