import pytest

from support.plain_blocks import DETAIL, LEAD, parse_blocks, parse_content

REPLY = "I object to this plan because the ferry cannot carry ambulances."
HEADERS = "From: Dana <dana@example.org>\nSent: 5 March 2024 09:14\nTo: Piet\nSubject: Bridge"
ATTRIBUTION = "On Tue, 5 Mar 2024 at 09:14, Dana Whitlock <dana@example.org> wrote:"


@pytest.mark.parametrize(
    "earlier_message",
    [
        f"{ATTRIBUTION}\n> {LEAD}\n>\n>> {DETAIL}",
        f"{ATTRIBUTION}\n\n{LEAD}",
        f"{ATTRIBUTION.replace(' wrote', '\nwrote')}\n\n{LEAD}",
        f"Dana wrote:\n> {LEAD}",
        f"-----Original Message-----\n{HEADERS}\n\n{LEAD}",
        f"________________\n{HEADERS}\n\n{LEAD}",
        f"Von: Dana <dana@example.org>\nGesendet: 5. März 2024 09:14\nBetreff: Brücke\n\n{LEAD}",
    ],
)
def test_earlier_message_is_not_content(earlier_message):
    assert parse_content(f"{REPLY}\n\n{earlier_message}") == [REPLY]


def test_quote_marks_are_omitted():
    assert parse_blocks(f"> Close the\n> bridge.\n\n{REPLY}")[0] == (
        "reference",
        "Close the bridge.",
    )


def test_interleaved_replies_are_content():
    assert parse_content(f"{ATTRIBUTION}\n> Why?\n{REPLY}\n> Since when?\n{DETAIL}") == [
        REPLY,
        DETAIL,
    ]


@pytest.mark.parametrize(
    "signature",
    [
        "-- \nPiet Larsen\nTransport officer",
        "Best regards,\nPiet Larsen\n+44 20 7946 0000\n\nThis message is intended only for you.",
        "Thanks,\nPiet",
        "Sent from my iPhone",
    ],
)
def test_signature_is_not_content(signature):
    assert parse_content(f"Hi Dana,\n{REPLY}\n\n{signature}") == [REPLY]


def test_postscript_is_content():
    assert parse_content(f"{REPLY}\n\nBest,\nPiet\n\nP.S. {DETAIL}") == [REPLY, f"P.S. {DETAIL}"]


def test_message_below_its_headers_is_content():
    assert parse_content(f"{HEADERS}\n\n{LEAD}") == [LEAD]


def test_introduced_message_is_content():
    assert (
        parse_content(f"Please summarize the message that follows:\n\n{HEADERS}\n\n{LEAD}")[-1]
        == LEAD
    )


def test_memo_below_notice_is_content():
    assert parse_content(f"{DETAIL}\n\nTo: Staff\nFrom: Dana\nSubject: Bridge\n\n{LEAD}") == [
        DETAIL,
        LEAD,
    ]


def test_unpunctuated_reply_is_content():
    assert parse_content(f"{REPLY[:-1]}\n\n{ATTRIBUTION}\n\n{LEAD}") == [REPLY[:-1]]


def test_forwarded_message_is_content():
    text = f"{REPLY}\n\n---------- Forwarded message ---------\n{HEADERS}\n\n{LEAD}"
    assert parse_content(text) == [REPLY, LEAD]


@pytest.mark.parametrize("line", ["--", "In 2019 the chief engineer of the county wrote:"])
def test_prose_below_lookalike_is_content(line):
    assert parse_content(f"{LEAD}\n\n{line}\n\n{DETAIL}")[-1] == DETAIL
