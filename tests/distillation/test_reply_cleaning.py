import pytest

from gistmill.distillation.reply_cleaning import clean_reply
from gistmill.distillation.teacher import Reply

DOCUMENT = "I cannot attend on Friday. " + "The council voted on Tuesday to reopen the lido. " * 5
LABEL = "The council will reopen the lido."


def clean_text(text):
    return clean_reply(Reply(text, "finished"), DOCUMENT)


@pytest.mark.parametrize(
    "template",
    [
        "Here is a summary: {}",
        "Sure! Here's a concise summary of the document:\n\n{}",
        "Certainly. Here is a two-sentence summary.\n{}",
        "I'd be happy to help. Summary: {}",
        "**Summary:** {}",
        "## Summary\n{}",
        'Title: "{}"',
        'A good title for this paper would be: "{}"',
        "In summary, {}",
        "<think>The user wants a summary.</think>\n{}",
        "{}\n\nLet me know if you need more detail!",
        "{} I hope this helps. Feel free to ask for more.",
        "```\n{}\n```",
    ],
)
def test_framing_is_removed(template):
    assert clean_text(template.format(LABEL)) == (LABEL, None)


@pytest.mark.parametrize(
    "text",
    [
        "Summary judgment was granted.",
        "Title II: Grants for lidos",
        "Sure Start centres will close.",
        "As an AI company, Acme grew.",
        "I cannot attend on Friday.",
        '"Reopen it" beat "close it"',
    ],
)
def test_summary_that_resembles_framing_is_kept(text):
    assert clean_text(text) == (text, None)


@pytest.mark.parametrize(
    ("text", "rejection"),
    [
        ("I'm sorry, but I can't help with that.", "refused"),
        ("I cannot summarize this document.", "refused"),
        ("As an AI language model, I have no opinion.", "refused"),
        ("Sure! Please provide the document.", "refused"),
        ("Unfortunately, I don’t see a document.", "refused"),
        (" \n", "empty"),
        ("Here is a summary:", "empty"),
        ("<think>First, the council", "empty"),
        (DOCUMENT + LABEL, "as long as the document"),
    ],
)
def test_unusable_text_is_rejected(text, rejection):
    assert clean_text(text) == ("", rejection)


@pytest.mark.parametrize("status", ["truncated", "refused", "failed"])
def test_unfinished_reply_is_rejected(status):
    assert clean_reply(Reply(LABEL, status), DOCUMENT) == ("", status)
