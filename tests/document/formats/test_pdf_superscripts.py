import pytest

from support.pdf_builder import Text, parse_pages


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("$250{1} a day", "$250 a day"),
        ("$250{2} a day", "$250 a day"),
        ("more in 2019{3} than before", "more in 2019 than before"),
        ("a fortune,{4,5} they say", "a fortune, they say"),
        ("a fortune{*} a day", "a fortune a day"),
        ("10{6} dollars", "10⁶ dollars"),
        ("10{-3} cents", "10⁻³ cents"),
        ("little for 40 m{2}, they say", "little for 40 m², they say"),
        ("2{k} dollars", "2^k dollars"),
        ("more on the 4{th} day", "more on the 4th day"),
        ("-3.5% more, or .5 cents", "-3.5% more, or .5 cents"),
    ],
)
def test_superscript_is_kept_unless_footnote_mark(source, expected):
    blocks = parse_pages([Text(f"The new swimming pool will cost {source}.")])
    assert blocks == [("paragraph", f"The new swimming pool will cost {expected}.")]
