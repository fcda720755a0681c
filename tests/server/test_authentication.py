from base64 import b64encode

import pytest

from gistmill.evaluation.study import Item, Study
from gistmill.server.review import create_review_app
from support.servers import run_app

TOKEN = "s3:cret"


def format_basic(credentials):
    return f"Basic {b64encode(credentials.encode()).decode()}"


@pytest.fixture
def study(tmp_path):
    return Study(tmp_path / "votes", [Item("Private text", {"a": "A", "b": "B"})])


@pytest.fixture
def server(study):
    with run_app(create_review_app(study, TOKEN)) as server:
        yield server


@pytest.mark.parametrize(
    "header", ["", "Bearer s3", "Bearer é", "Basic é", "Basic a", format_basic("me:wrong"), TOKEN]
)
def test_review_page_rejects_a_wrong_token(server, header):
    status, body = server.call("/?rater=a", Authorization=header)
    assert status == 401
    assert "Private" not in str(body)


@pytest.mark.parametrize(
    "header", [f"Bearer {TOKEN}", format_basic(f":{TOKEN}"), format_basic(f"José:{TOKEN}")]
)
def test_review_page_accepts_the_token(server, header):
    assert "Private text" in server.call("/?rater=a", Authorization=header)[1]


def test_vote_without_the_token_is_not_recorded(server, study):
    form = f"study={study.id}&rater=a&number=0&quality=0&abstraction=0"
    assert server.call("/", form)[0] == 401
    assert study.read_votes() == []
