"""Extract the summary from a teacher's reply, or give the reason why it has none."""

import re
from typing import NamedTuple

from gistmill.distillation.teacher import Reply

_NOUN = r"(?:summary|title|headline|abstract|overview|synopsis|tl;?dr|key points|main points)"
_REASONING = re.compile(r"\A.*</think(?:ing)?>|<think(?:ing)?>.*\Z", re.DOTALL)
_MARKUP = re.compile(r"^ *#{1,6} +|\*\*|^ *```\w*$|^ *-{3,} *$", re.MULTILINE)
_PREAMBLE = re.compile(
    rf"""(?:
        (?:sure(?:\ thing)?|certainly|of\ course|okay|ok|absolutely)[,.!]
      | (?:here(?:['’]s|\ is|\ are)|below\ (?:is|are))\b[^\n:.!]{{0,200}}:
      | (?:here(?:['’]s|\ is|\ are)|below\ (?:is|are)|the\ following\ is|this\ is\ (?:a|my))\b
        [^\n:.!]{{0,60}}\b{_NOUN}\b[^\n:.!]{{0,150}}(?:[:.!]|$)
      | (?:i(?:['’]d|['’]ll|\ would|\ will|['’]m|\ am)(?:\ be)?\ (?:happy|glad)\ to|i\ can\ help)
        [^\n:.!]{{0,100}}[:.!]
      | (?:(?:a|the|my|one)\ )?
        (?:(?:short|brief|concise|possible|suggested|good|suitable|\w+-sentence),?\ ){{0,3}}{_NOUN}
        (?:\ (?:of|for)\ (?:the|this)\ [^\n:.]{{1,60}}?)?(?:\ (?:is|would\ be|could\ be))?\ *(?::|$)
      | (?:in\ summary|to\ summari[sz]e)[,:]
    )\s*""",
    re.IGNORECASE | re.VERBOSE | re.MULTILINE,
)
_CLOSING = re.compile(
    r"(?:^|(?<=[.!?] ))(?:(?:please )?let me know|i hope (?:this|that)|hope (?:this|that) helps"
    r"|would you like|do you want me|feel free to|if you(?: need|['’]d like| would like| want))"
    r"\b.*\Z",
    re.IGNORECASE | re.MULTILINE,
)
_REFUSAL = re.compile(
    r"""(?:unfortunately,?\ )?(?:
        (?:i(?:['’]m|\ am)\ (?:\w+\ )?)?sorry[,.!\ ]\ ?(?:but|i|for|as|there)\b
      | i\ apologi[sz]e | as\ an?\ (?:ai\b(?=,|\ (?:language|assistant|model))|language\ model)
      | i(?:['’]m|\ am)\ (?:sorry|unable|not\ able|afraid)
      | i\ (?:can['’]?t|can\ ?not|won['’]t|will\ not|must\ decline|do(?:n['’]t|\ not)\ (?:see|have))
      | (?:(?:could|can)\ you\ )?please\ (?:provide|paste|share|send)
      | (?:there\ is\ no|no)\ (?:document|text|content)\ (?:was\ |has\ been\ )?(?:provided|to\ summ)
      | (?:it\ (?:seems|looks|appears)\ (?:like\ |that\ )?)?you\ (?:have|did)(?:n['’]t|\ not)
    )""",
    re.IGNORECASE | re.VERBOSE,
)
_QUOTED = re.compile(r"""["“*]([^"“”*]+)["”*]""")
_QUOTE_CHARACTERS = 60
"""Text is the document's own if this many of its first characters occur there."""


class CleanedReply(NamedTuple):
    text: str
    """Empty if there is a `rejection`."""
    rejection: str | None = None


def _is_in_document(text: str, document: str) -> bool:
    return " ".join(text[:_QUOTE_CHARACTERS].lower().split()) in " ".join(document.lower().split())


def _strip_framing(text: str, document: str) -> str:
    """Return `text` without reasoning, Markdown, preambles, a closing offer or outer quotes."""
    text = _MARKUP.sub("", _REASONING.sub("", text)).strip()
    while match := _PREAMBLE.match(text):
        text = text[match.end() :]
    while (match := _CLOSING.search(text)) and not _is_in_document(match[0], document):
        text = text[: match.start()].rstrip()
    return match[1].strip() if (match := _QUOTED.fullmatch(text)) else text


def clean_reply(reply: Reply, document: str) -> CleanedReply:
    """Return the summary of `document` in `reply`."""
    if reply.status != "finished":
        return CleanedReply("", reply.status)
    text = _strip_framing(reply.text, document)
    if not any(map(str.isalnum, text)):
        return CleanedReply("", "empty")
    if _REFUSAL.match(text) and not _is_in_document(text, document):
        return CleanedReply("", "refused")
    if len(text) >= len(document):
        return CleanedReply("", "as long as the document")
    return CleanedReply(text)
