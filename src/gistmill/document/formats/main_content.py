"""Select the blocks of a web page that are its main content.

trafilatura's text omits some paragraphs and loses their markup, so it only locates the article:
the element with the most of that text and the least of any other. That element is read in full,
except for the menus, comments and teasers that markup identifies.
"""

import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Container, Iterable, Sequence
from itertools import pairwise

from gistmill.document.document import CONTENT_KINDS
from gistmill.document.formats.html_blocks import HtmlBlock
from gistmill.document.formats.html_semantics import MAX_LABEL_LENGTH, get_names
from gistmill.document.formats.html_tokens import Element

_BOILERPLATE_TAGS = {"nav", "aside", "footer", "dialog", "menu", "form", "button", "noscript"}
_BOILERPLATE_NAME = re.compile(
    r"\b(?:nav|navbar|navbox|navigation|menu|breadcrumbs?|pagination|pager|toolbar|masthead|sidebar"
    r"|footer|banner|complementary|contentinfo|dialog|alertdialog|modal|popup|overlay|hatnote"
    r"|comments?|commentlist|disqus|replies|respond|cookies?|consent|gdpr"
    r"|related\w*|recommend(?:ed|er)|trending|popular|recirc\w*|outbrain|taboola"
    r"|share|sharing|sharedaddy|social|newsletter|subscribe|signup|sign-up|login"
    r"|ads?|advert\w*|sponsor\w*|promo|tags|bio|noprint|nocontent)\b"
)
_TAXONOMY_OR_STATE = re.compile(r"\b(?:tag|category|has|with|no|is)-\S+")
_ARTICLE_NAME = re.compile(r"\b(?:article|entry|post|story)-(?:body|content|text)(?!\S)")
_HEADING_TAGS = ("h1", "h2", "h3", "h4", "h5", "h6")
_TEXT_TAGS = {"p", "li", "ul", "ol", "dl", "dd", "blockquote", "pre", "tbody"}
"""Parts of an article, which never contain the whole of one."""

_MAX_LINK_DENSITY = 0.75
_BLOCK_COST = 20
"""Subtracted from each block's length, so that labels and buttons weigh nothing."""
_MAX_BOILERPLATE_NOISE = 500
"""The most that the boilerplate children of one element count against it, however long."""
_BOILERPLATE_DISCOUNT = 0.1
"""Scales the scores inside a boilerplate element, which can still win if its name misleads."""
_MIN_WRAPPER_SHARE = 0.7
_MIN_LANDMARK_WRAPPER_SHARE = 0.2
_MIN_TEASER_COUNT = 3
_MIN_EXTRACTED_SHARE = 0.6
_MAX_TRAFILATURA_DEPTH = 250
"""trafilatura's parser silently stops at a depth of 256."""
_WORD = re.compile(r"[\u0e00-\u0eff\u3040-\u9fff]|[^\W\u3040-\u9fff]+")


def select_main_content(
    blocks: Sequence[HtmlBlock], elements: Sequence[Element], markup: str
) -> list[HtmlBlock]:
    """Return the main content among `blocks`, or all of them if the page has none.

    `elements` are those of the page `markup`, in source order. A bare link becomes a `reference`.
    """
    prose_blocks, noise_blocks = _partition_blocks(blocks, elements, markup)
    prose = _sum_by_element((block.element, _weigh_prose(block)) for block in prose_blocks)
    noise = _sum_by_element((block.element, len(block.text)) for block in noise_blocks)
    boilerplate = _find_boilerplate(elements, prose) | _find_teasers(blocks, elements)
    container = _widen_to_article(_find_container(elements, prose, noise, boilerplate), boilerplate)
    continuations = [
        element
        for element in elements
        if element.parent is container.parent
        and element not in boilerplate
        and (prose[element] > _BLOCK_COST or _has_same_class(element, container))
        and not _is_article(container)
    ]
    included = _find_descendants([container, *continuations], elements, boilerplate)
    selected = [
        block._replace(kind="reference") if _is_link(block) else block
        for block in blocks
        if block.element in included
    ]
    return _find_title(blocks, included) + selected if selected else list(blocks)


def _partition_blocks(
    blocks: Sequence[HtmlBlock], elements: Sequence[Element], markup: str
) -> tuple[list[HtmlBlock], list[HtmlBlock]]:
    """Split the content blocks into the prose that trafilatura extracts, and the rest."""
    import trafilatura

    is_shallow = max(element.depth for element in elements) <= _MAX_TRAFILATURA_DEPTH
    text = trafilatura.extract(markup, include_comments=False) if is_shallow else None
    extracted = set(_list_bigrams(text or ""))
    prose_blocks: list[HtmlBlock] = []
    noise_blocks: list[HtmlBlock] = []
    for block in blocks:
        if block.kind in CONTENT_KINDS:
            matches = [bigram in extracted for bigram in _list_bigrams(block.text)]
            is_extracted = not extracted or sum(matches) >= _MIN_EXTRACTED_SHARE * len(matches)
            (prose_blocks if is_extracted and not _is_link(block) else noise_blocks).append(block)
    return prose_blocks, noise_blocks


def _list_bigrams(text: str) -> Iterable[tuple[str, str]]:
    return pairwise(_WORD.findall(unicodedata.normalize("NFC", text)))


def _has_same_class(element: Element, other: Element) -> bool:
    return element.attributes.get("class", "") == (other.attributes.get("class") or None)


def _is_link(block: HtmlBlock) -> bool:
    return block.kind in CONTENT_KINDS and block.link_density > _MAX_LINK_DENSITY and not block.cell


def _weigh_prose(block: HtmlBlock) -> int:
    """Count UTF-8 bytes, which weigh a Chinese sentence about as much as an English one."""
    return max(1, int(len(block.text.encode()) * (1 - block.link_density)) - _BLOCK_COST)


def _sum_by_element(values: Iterable[tuple[Element, int]]) -> Counter[Element]:
    sums: Counter[Element] = Counter()
    for element, value in values:
        sums[element] += value
    return sums


def _sum_subtrees(
    values: Counter[Element], elements: Sequence[Element], excluded: Container[Element] = ()
) -> Counter[Element]:
    """Add to each element's value those of its descendants, except through `excluded` ones."""
    sums = values.copy()
    for element in reversed(elements):
        if element.parent and element not in excluded:
            sums[element.parent] += sums[element]
    return sums


def _has_boilerplate_markup(element: Element) -> bool:
    if element.tag in ("html", "body", "main", *_HEADING_TAGS):
        return False
    names = get_names(element)
    if element.tag == "section" or "section" in names.split():
        # Generators derive a section's id from its heading, as in "related-work".
        section_id = element.attributes.get("id", "comments")
        names = names if section_id == "comments" else names.replace(section_id, "")
    return (
        element.tag in _BOILERPLATE_TAGS
        or element.attributes.get("aria-hidden") == "true"
        or bool(_BOILERPLATE_NAME.search(_TAXONOMY_OR_STATE.sub("", names)))
    )


def _find_boilerplate(elements: Sequence[Element], prose: Counter[Element]) -> set[Element]:
    """Return the elements marked as boilerplate, except those that wrap the article."""
    landmarks = Counter(element for element in elements if element.tag in ("h1", "main"))
    landmark_counts, totals = _sum_subtrees(landmarks, elements), _sum_subtrees(prose, elements)

    def is_wrapper(element: Element) -> bool:
        share = totals[element] / max(1, totals[elements[0]])
        if landmark_counts[element] or element.tag == "form":
            return share > _MIN_LANDMARK_WRAPPER_SHARE
        return share > _MIN_WRAPPER_SHARE and totals[element] > MAX_LABEL_LENGTH

    return {e for e in elements if _has_boilerplate_markup(e) and not is_wrapper(e)}


def _find_teasers(blocks: Sequence[HtmlBlock], elements: Sequence[Element]) -> set[Element]:
    """Return the short sibling elements with linked headings, unless they are in an article."""
    headings = Counter(
        block.element
        for block in blocks
        if block.element.tag in _HEADING_TAGS and block.link_density > _MAX_LINK_DENSITY
    )
    heading_counts = _sum_subtrees(headings, elements)
    lengths = _sum_subtrees(_sum_by_element((b.element, len(b.text)) for b in blocks), elements)
    in_article = _find_descendants(filter(_is_article, elements), elements)
    candidates = [
        element
        for element in elements
        if heading_counts[element]
        and element not in headings
        and element.parent not in in_article
        and lengths[element] <= MAX_LABEL_LENGTH
    ]
    sibling_counts = Counter(element.parent for element in candidates)
    return {e for e in candidates if sibling_counts[e.parent] >= _MIN_TEASER_COUNT}


def _is_article(element: Element) -> bool:
    return element.tag == "article" or bool(_ARTICLE_NAME.search(get_names(element)))


def _find_descendants(
    roots: Iterable[Element], elements: Sequence[Element], excluded: Container[Element] = ()
) -> set[Element]:
    """Return `roots` and their descendants, without the subtrees of `excluded` descendants."""
    found = set(roots)
    for element in elements:
        if element.parent in found and element not in excluded:
            found.add(element)
    return found


def _widen_to_article(container: Element, boilerplate: Container[Element]) -> Element:
    """Return the innermost article around `container`, or `container` if there is none."""
    element: Element | None = container
    while element and not _is_article(element) and element not in boilerplate:
        element = element.parent
    return element if element and _is_article(element) else container


def _find_container(
    elements: Sequence[Element],
    prose: Counter[Element],
    noise: Counter[Element],
    boilerplate: Collection[Element],
) -> Element:
    """Return the outermost element with the highest product of prose and prose density."""
    child_lengths = _sum_by_element((e.parent, e.text_length) for e in boilerplate if e.parent)
    noise = noise + Counter(
        {parent: min(length, _MAX_BOILERPLATE_NOISE) for parent, length in child_lengths.items()}
    )
    prose, noise = (_sum_subtrees(values, elements, boilerplate) for values in (prose, noise))
    discounts: dict[Element | None, float] = {None: 1.0}
    scores = {}
    for element in elements:
        discount = _BOILERPLATE_DISCOUNT if element in boilerplate else 1
        discounts[element] = discounts[element.parent] * discount
        if element.tag not in _TEXT_TAGS:
            density = prose[element] / (prose[element] + noise[element] + 1)
            scores[element] = prose[element] * density * discounts[element]
    return max(scores, key=scores.__getitem__)


def _find_title(blocks: Sequence[HtmlBlock], included: Container[Element]) -> list[HtmlBlock]:
    """Return the last `h1` block before the `included` elements, unless they have their own."""
    titles = []
    for block in blocks:
        if block.element in included:
            break
        if block.element.tag == "h1" and not block.link_density:
            titles = [block]
    has_title = any(block.element.tag == "h1" and block.element in included for block in blocks)
    return [] if has_title else titles
