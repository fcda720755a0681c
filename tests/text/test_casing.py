from gistmill.text.casing import CaseCounter


def test_usual_forms_come_from_mid_sentence():
    counter = CaseCounter()
    for text in [
        "The man left Paris for the U.S. to buy an iPhone.",
        "Big Man Wins Big",
        "in paris",
    ]:
        counter.add_text(text)
    forms = counter.compute_usual_forms()
    assert [forms[w] for w in ("the", "man", "paris", "u.s.", "iphone")] == [
        "the", "man", "Paris", "U.S.", "iPhone",
    ]  # fmt: skip
