from email.message import EmailMessage

import pytest

from gistmill.document.formats.email import parse_email, split_mailbox
from gistmill.errors import GistmillError

NEWS = "The council will close the café by the bridge for six months of urgent repairs."
COMMENT = "I object to this plan, because ambulances need to cross the river at night."
SENDER = "Dana Whitlock <dana@example.org>"
FIELDS = [f"From: {SENDER}", "Date: Tue, 5 Mar 2024 09:14", "Subject: Bridge", "To: al@example.org"]
SEPARATOR = b"From dana@example.org Tue Mar  5 09:14:00 2024\n"


def build_message(body, subject="Bridge closure", **options):
    message = EmailMessage()
    message["From"], message["Subject"] = SENDER, subject
    message.set_content(body, **options)
    return message


def get_paragraphs(document):
    return [document.get_block_text(each) for each in document.blocks if each.kind == "paragraph"]


def parse_paragraphs(message):
    return get_paragraphs(parse_email(bytes(message)))


def test_decoded_subject_is_title():
    document = parse_email(bytes(build_message(NEWS, "Brücke zu")))
    assert (document.blocks[0].kind, document.text) == ("title", f"Brücke zu\n\n{NEWS}")


def test_single_message_has_no_speaker():
    assert {block.speaker for block in parse_email(bytes(build_message(NEWS))).blocks} == {None}


@pytest.mark.parametrize("cte", ["quoted-printable", "base64", "8bit"])
@pytest.mark.parametrize("charset", ["utf-8", "iso-8859-1"])
def test_body_is_decoded(cte, charset):
    assert parse_paragraphs(build_message(NEWS, cte=cte, charset=charset)) == [NEWS]


def test_body_without_charset_is_utf8():
    assert parse_paragraphs(f"\ufeff\r\nSubject: Bridge\r\n\r\n{NEWS}\r\n".encode()) == [NEWS]


def test_reply_has_only_its_own_paragraphs():
    body = (
        f"Hello Dana,\n\n{COMMENT}\n\n-- \nAl Reyes\nHead of Transport\n\n"
        f"On 5 Mar 2024 at 09:14, {SENDER} wrote:\n> {NEWS}\n"
    )
    assert parse_paragraphs(build_message(body, "Re: Bridge")) == [COMMENT]


def test_html_body_is_parsed():
    body = f'<p>{COMMENT}</p><blockquote type="cite">{NEWS}</blockquote>'
    assert parse_paragraphs(build_message(body, subtype="html")) == [COMMENT]


def test_html_signature_is_not_content():
    lines = ["Hi Dana,", COMMENT, "Best,", "Al Reyes", "Head of Transport"]
    body = "".join(f"<div>{line}</div>" for line in lines)
    assert parse_paragraphs(build_message(body, subtype="html")) == [COMMENT]


def test_text_alternative_is_preferred():
    message = build_message(NEWS)
    message.add_alternative(f"<p>{COMMENT}</p>", subtype="html")
    assert parse_paragraphs(message) == [NEWS]


@pytest.mark.parametrize("placeholder", ["", "View this message in a browser."])
def test_html_alternative_replaces_placeholder(placeholder):
    message = build_message(placeholder)
    message.add_alternative(f"<p>{NEWS}</p><p>{COMMENT}</p>", subtype="html")
    assert parse_paragraphs(message) == [NEWS, COMMENT]


def test_attachments_are_dropped():
    message = build_message(COMMENT)
    message.add_attachment(NEWS, filename="notes.txt")
    message.add_attachment(build_message(NEWS))
    assert "council" not in parse_email(bytes(message)).text


def test_text_after_inline_image_is_kept():
    message = build_message(NEWS)
    message.add_attachment(b"GIF89a", "image", "gif", disposition="inline")
    message.add_attachment(COMMENT, disposition="inline")
    assert parse_paragraphs(message) == [NEWS, COMMENT]


@pytest.mark.parametrize(
    ("delsp", "body"),
    [("no", "The bridge \nCloses in \nApril.\n"), ("yes", "The bri \ndge Closes  \nin April.\n")],
)
def test_flowed_lines_are_joined(delsp, body):
    message = build_message(
        body + "> Is it \n> open?\n", params={"format": "flowed", "delsp": delsp}
    )
    assert parse_paragraphs(message) == ["The bridge Closes in April."]


@pytest.mark.parametrize("note", ["", "FYI, see below."])
def test_attached_forward_is_content(note):
    message = build_message(note, "Fwd: Bridge")
    message.add_attachment(build_message(NEWS))
    assert parse_paragraphs(message)[-1] == NEWS


@pytest.mark.parametrize(
    ("subtype", "body"),
    [
        ("plain", "\n".join(["---------- Forwarded message ---------", *FIELDS, "", NEWS])),
        ("plain", "\n".join(["-----Original Message-----", *FIELDS, "", NEWS])),
        ("plain", "\n> ".join(["Begin forwarded message:\n", *FIELDS, "", NEWS])),
        (
            "html",
            '<div class="gmail_quote"><div class="gmail_attr">----- Forwarded message -----'
            f"<br>{'<br>'.join(FIELDS).replace(' <', ' &lt;')}</div><br><div>{NEWS}</div></div>",
        ),
        (
            "html",
            f'<hr><div id="divRplyFwdMsg">{"<br>".join(FIELDS).replace(" <", " &lt;")}</div>'
            f"<p>{NEWS}</p>",
        ),
    ],
)
def test_inline_forward_is_content(subtype, body):
    assert parse_paragraphs(build_message(body, "Fwd: Bridge", subtype=subtype)) == [NEWS]


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"", "no e-mail header"),
        (NEWS.encode(), "no e-mail header"),
        (b"Content-Type: text/plain; charset=klingon\n\nHello.", "charset 'klingon'"),
        (b"Content-Type: application/pkcs7-mime\n\nMIAG", "encrypted"),
        (b"Content-Type: message/rfc822\n\n" * 3000, "nested too deeply"),
    ],
    ids=["empty", "prose", "charset", "encrypted", "nested"],
)
def test_unreadable_message_is_rejected(data, cause):
    with pytest.raises(GistmillError, match=cause):
        parse_email(data)


def parse_mailbox_paragraphs(*messages, newline=b"\n"):
    content = b"".join(SEPARATOR + message + b"\n" for message in messages).replace(b"\n", newline)
    return [get_paragraphs(parse_email(data)) for data in split_mailbox(content.splitlines(True))]


@pytest.mark.parametrize("newline", [b"\n", b"\r\n"])
def test_mailbox_gives_document_per_message(newline):
    messages = bytes(build_message(NEWS)), bytes(build_message(COMMENT))
    assert parse_mailbox_paragraphs(*messages, newline=newline) == [[NEWS], [COMMENT]]


@pytest.mark.parametrize("escape", [">", ""])
def test_mailbox_keeps_body_line_starting_with_from(escape):
    sentence = "From April the café ferry runs every half hour."
    message = f"Subject: Ferry\n\n{COMMENT}\n\n{escape}{sentence}\n".encode()
    assert parse_mailbox_paragraphs(message) == [[COMMENT, sentence]]


def test_other_file_is_rejected_as_mailbox():
    with pytest.raises(GistmillError, match="not an mbox file"):
        list(split_mailbox([COMMENT.encode()]))


@pytest.mark.parametrize("line_end", [b"\r", b"\r\n", b"  \n"])
def test_soft_line_break_with_any_line_end(line_end):
    data = bytes(build_message(NEWS, cte="quoted-printable"))
    assert b"=\n" in data
    assert get_paragraphs(parse_email(data.replace(b"=\n", b"=" + line_end))) == [NEWS]
