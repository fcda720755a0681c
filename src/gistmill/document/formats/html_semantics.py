"""What the tag, role, class and style of an HTML element say about its text."""

import re

from gistmill.document.document import BlockKind
from gistmill.document.formats.html_styles import Style
from gistmill.document.formats.html_tokens import Element
from gistmill.document.formats.superscripts import Script

MAX_LABEL_LENGTH = 600
"""The longest text that a class name can make a caption or a byline."""
_MAX_MARK_LENGTH = 12

_BLOCK_TAG = re.compile(
    "#document|address|article|aside|blockquote|body|caption|center|d[dlt]|details|dialog|dir|div"
    "|fieldset|figcaption|figure|footer|form|h[1-6r]|header|hgroup|html|legend|li|main|menu|nav"
    "|[ou]l|p|pre|section|summary|table|tbody|t[dhr]|tfoot|thead|xmp"
)
_OMITTED_TAG = re.compile(
    "annotation|annotation-xml|audio|canvas|datalist|del|r[pt]|s|select|strike|svg|template|video|xml"
)
_OMITTED_CLASS = re.compile(
    r"(?:^|\s)(?:sr-only|visually-?hidden|screen-reader-text|katex-html|headerlink|mw-editsection"
    r"|mw-cite-backlink|footnote-back(?:ref)?|MsoCommentReference|msocomtxt|sidenote|marginnote)(?!\S)"
)
_NOTE_LINK = re.compile(r"noteref|biblioref|footnote|(?:^|\s)(?:citation|fn-?ref|bibr?)(?!\S)")
_NOTE_TARGET = re.compile(r"#[_\W]*(?:fn|ftn|edn|(?:sd|foot|end)*note|cite|bib|ref|cr\d|b\d)", re.I)

_KINDS_BY_TAG: dict[str, BlockKind] = {
    **dict.fromkeys(("h1", "h2", "h3", "h4", "h5", "h6", "dt", "th", "summary"), "heading"),
    "li": "list_item",
    "dd": "list_item",
    "blockquote": "quotation",
    "pre": "code",
    "xmp": "code",
    "caption": "caption",
    "figcaption": "caption",
    "address": "front_matter",
}
_REFERENCE = re.compile(
    r"(?:^|\s)(?:(?:doc-)?(?:(?:foot|end)notes?|bibliography)|references|reflist|ref-list"
    r"|(?:ftn|edn|sdfootnote)\d+|mso-(?:footnote|endnote)-text|footnotes?-\w+"
    r"|(?:x-)*(?:gmail-(?:quote|attr)|moz-cite-prefix|yahoo-quoted|protonmail-quote))(?!\S)"
)
_SIGNATURE_OR_CONTENTS = re.compile(
    r"(?:^|\s)(?:(?:x-)*(?:gmail-|moz-|ms-outlook-mobile-|apple-mail-)?signature"
    r"|protonmail-signature-block|(?:doc-)?toc|table-of-contents)(?!\S)"
)
_CALLOUT_TITLE = re.compile(r"(?:admonition|alert|callout)-title(?!\S)")
_CAPTION = re.compile(r"caption|(?:^|\s|photo-|image-|media-)credits?(?!\S)")
_IMAGE_CONTAINER = re.compile(r"\b(?:image|img|photo|picture|figure|thumb)\b")
_BYLINE = re.compile(
    r"\b(?:by-?line|dateline|author-name|timestamp|pubdate|date-(?:published|modified)"
    r"|(?:post|entry|article|publish|published)-(?:meta|date))\b|(?:(?:^|\s)date|\bauthors?)(?!\S)"
)
_OUTLOOK_REPLY_ID = re.compile(r"(?:x_)*(?:divRplyFwdMsg|stopSpelling|OLK_SRC_BODY_SECTION)")
_OUTLOOK_REPLY_STYLE = re.compile(r"border-top:\s*solid #(?:E1E1E1|B5C4DF) 1(?:\.0)?pt", re.I)
_WORD_BOUNDARY = re.compile(r"(?<=[a-z])(?=[A-Z])|_")


def get_names(element: Element) -> str:
    """Return the classes, id and roles of `element`, in kebab case and separated by spaces."""
    keys = ("class", "id", "role", "itemprop", "epub:type")
    names = " ".join(filter(None, map(element.attributes.get, keys)))
    return _WORD_BOUNDARY.sub("-", names).lower()


def is_block(element: Element, style: Style) -> bool:
    """Return whether `element`, with its computed `style`, starts and ends a block of text."""
    display = style.get("display", "")
    if element.tag == "div" and display == "inline":
        return False
    return display in ("block", "list-item", "table-cell") or bool(
        _BLOCK_TAG.fullmatch(element.tag)
    )


def is_omitted(element: Element, style: Style) -> bool:
    """Return whether `element` is hidden, struck, not text, or a footnote or list mark."""
    attributes = element.attributes
    # Scripts reveal a hidden body, and the segments that React streams with ids such as "S:1".
    if element.tag in ("html", "body") or attributes.get("id", "").startswith("S:"):
        return False
    return bool(
        _OMITTED_TAG.fullmatch(element.tag)
        or (element.tag == "noscript" and element.text_length <= MAX_LABEL_LENGTH)
        or attributes.get("hidden", "until-found") != "until-found"
        or style.get("display") == "none"
        or style.get("visibility") in ("hidden", "collapse")
        or style.get("mso-list") == "ignore"
        or "line-through" in style.get("text-decoration", "")
        or _OMITTED_CLASS.search(attributes.get("class", ""))
    )


def is_note_link(element: Element, names: str) -> bool:
    """Return whether `element`, called `names`, may be a link to a footnote or a cited work."""
    return element.text_length <= _MAX_MARK_LENGTH and bool(
        _NOTE_LINK.search(names) or _NOTE_TARGET.search(element.attributes.get("href", ""))
    )


def starts_quoted_message(element: Element) -> bool:
    """Return whether `element` is Outlook's separator, after which all text is an older message."""
    return bool(
        _OUTLOOK_REPLY_ID.fullmatch(element.attributes.get("id", ""))
        or _OUTLOOK_REPLY_STYLE.search(element.attributes.get("style", ""))
    )


def get_script(element: Element, style: Style) -> Script | None:
    """Return the vertical position that `element` gives its text, or None if it is inherited."""
    parent_tag = element.parent.tag if element.parent else ""
    if element.sibling_index and parent_tag in ("msub", "msup", "msubsup"):
        return "exponent" if parent_tag == "msup" or element.sibling_index == 2 else "subscript"
    if element.tag == "sup" or style.get("vertical-align") == "super":
        return "superscript"
    if element.tag == "sub" or style.get("vertical-align") == "sub":
        return "subscript"
    return None


def get_kind(element: Element, names: str) -> BlockKind | None:
    """Return the kind that `element`, called `names`, gives its text, or None to inherit one."""
    tag, attributes = element.tag, element.attributes
    if tag in ("html", "body"):
        return None
    if tag == "blockquote" and attributes.get("type", "").lower() == "cite":
        return "reference"
    if tag == "math" and attributes.get("display") == "block":
        return "code"
    kind = _KINDS_BY_TAG.get(tag)
    if kind == "heading" or _CALLOUT_TITLE.search(names):
        return "heading"
    if _REFERENCE.search(names):
        return "reference"
    if _SIGNATURE_OR_CONTENTS.search(names):
        return "front_matter"
    if kind is None and element.text_length <= MAX_LABEL_LENGTH and tag not in ("article", "main"):
        is_figure = element.has_image and (tag == "figure" or _IMAGE_CONTAINER.search(names))
        if is_figure or _CAPTION.search(names):
            return "caption"
        if tag == "time" or attributes.get("rel") == "author" or _BYLINE.search(names):
            return "front_matter"
    return "code" if tag == "code" else kind
