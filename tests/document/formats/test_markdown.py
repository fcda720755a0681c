import pytest

from gistmill import GistmillError
from gistmill.document.formats.markdown import parse_markdown
from support.blocks import list_blocks, list_texts

SENTENCE = "The council approved the pool."


@pytest.mark.parametrize(
    "text",
    [
        "The **council**\napproved the [pool](https://example.org){target=_blank}.",
        "The council  \napproved the `pool`.![A photo](a.png){width=50%}",
        "The council ~~never~~ approved the <del>old</del> pool.",
        "The council ~never~ approved the pool.<!-- check -->",
        "The council approved the pool [@smith2020; @jones, p. 3].",
        "The council approved the pool [see @smith2020].",
        "The council[^a] approved the pool.",
        "The [council]{.smallcaps} approved the [[Pools|pool]].",
        "The council approved the pool.\n{: .lead}",
        "The council {{< icon a >}}approved the pool.",
        f"::: {{.callout-note}}\n{SENTENCE}\n:::",
        f":::: columns\n::: column\n{SENTENCE}\n:::\n::::",
        f"::: {{.hidden}}\nA secret.\n:::\n\n{SENTENCE}",
        f"[TOC]\n\n{SENTENCE}",
        f"import {{\n  A, B\n}} from './a'\nimport C from \"c\";\n\n{SENTENCE}",
        f"export const meta = {{\n  a: 1,\n\n  b: 2\n}}\n\n{SENTENCE}",
        f"<Chart\n  data={{[{{a: 1}}, {{a: 2}}]}}\n  label={{x => x > 1}}\n/>\n\n{SENTENCE}",
        "<Tabs>\n  <Tab name='a'>\n    The **council** approved the pool.\n  </Tab>\n</Tabs>",
        "<Note>The **council** approved the pool.</Note>",
        "The <Term id={1}>council</Term> {/* check */}approved the pool.",
        f"---\ndraft: true\n---\n{SENTENCE}",
        f"---\ntags: [unclosed\n---\n{SENTENCE}",
        f"---\n---\n{SENTENCE}",
        f"---\n\n{SENTENCE}\n\n---\n",
    ],
)
def test_syntax_reduces_to_the_sentence(text):
    assert list_blocks(parse_markdown(text)) == [("paragraph", SENTENCE)]


@pytest.mark.parametrize(
    "text",
    [
        "It costs $5 now and $10 later, or $5-$10.",
        "It takes ~5 to ~10 days, or 10~20 and 30~40 hours.",
        "Then x^2+y^2 is -3.5% of the set {a, b}.",
        "The <title> tag and <script> hold a List<String> of <unk>.",
        "import duties rose from 5% to 9%.",
        "export controls were lifted.",
        "Write to [dana@example.org] today.",
    ],
)
def test_text_that_resembles_syntax_is_kept(text):
    assert list_texts(parse_markdown(f"{text}\n\nThe end.")) == [text, "The end."]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("10<sup>6</sup> litres", "10⁶ litres"),
        ("10^6^ litres of H~2~O", "10⁶ litres of H₂O"),
        (r"about $3\times10^{-6}$ of CO$_2$", "about 3×10⁻⁶ of CO₂"),
        (r"if $\alpha < 5\%$", "if α < 5%"),
        (r"by $\frac{1}{2}$", "by 1/2"),
        ("by [@dana](https://example.org)", "by @dana"),
    ],
)
def test_inline_notation_becomes_plain_text(text, expected):
    assert list_texts(parse_markdown(text)) == [expected]


@pytest.mark.parametrize(
    "front_matter",
    [
        '---\ntitle: "Pool: approved"\nexecute:\n  echo: false\n---\n',
        "\ufeff---\r\n# A comment\r\nTitle: >\r\n  Pool:\r\n  approved\r\n...\r\n",
        '+++\ntitle = "Pool: approved"\ndate = 2024-03-05\n+++\n',
    ],
)
def test_front_matter_gives_the_title(front_matter):
    assert list_blocks(parse_markdown(f"{front_matter}# Costs\n{SENTENCE}")) == [
        ("title", "Pool: approved"),
        ("heading", "Costs"),
        ("paragraph", SENTENCE),
    ]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("## Costs {#sec-costs .unnumbered}", [("heading", "Costs")]),
        ("- [x] one\n- [ ] two", [("list_item", "one"), ("list_item", "two")]),
        ("> one", [("quotation", "one")]),
        ("```{r setup, echo=FALSE}\nx <- 1\n```", [("code", "x <- 1")]),
        ("    x = 1", [("code", "x = 1")]),
        ("$$\nx = 1\n$$", [("code", "x = 1")]),
        ("!!! note\n    one", [("heading", "Note"), ("paragraph", "one")]),
        ("> [!NOTE]\n> one", [("heading", "Note"), ("paragraph", "one")]),
        ("one[^a]\n\n[^a]: two", [("paragraph", "one"), ("reference", "two")]),
        ("one^[two]", [("paragraph", "one"), ("reference", "two")]),
        ("---\nauthor: Nora\n---\none", [("front_matter", "Nora"), ("paragraph", "one")]),
        (
            "a|b\n-|-\none|two",
            [("heading", "a"), ("heading", "b"), ("table_row", "one"), ("table_row", "two")],
        ),
    ],
)
def test_block_kinds(text, expected):
    assert list_blocks(parse_markdown(text)) == expected


def build_nested_list(depth):
    return "".join(f"{'  ' * index}- item {index}\n" for index in range(depth)) + "\nThe end."


@pytest.mark.parametrize("depth", [12, 63])
def test_nested_list_is_read_to_the_end(depth):
    items = [f"item {index}" for index in range(depth)]
    assert list_texts(parse_markdown(build_nested_list(depth))) == [*items, "The end."]


@pytest.mark.parametrize("text", [build_nested_list(64), ">" * 5000 + " x"], ids=["list", "quote"])
def test_nesting_past_the_limit_is_refused(text):
    with pytest.raises(GistmillError, match="nested over 63"):
        parse_markdown(text)
