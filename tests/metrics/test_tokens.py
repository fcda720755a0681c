import pytest

import gistmill

SCRIPTS = ["Привет, мир", "東京に行く。", "नमस्ते दुनिया", "مرحبا بالعالم", "สวัสดี"]


def compute_f1(*arguments, **options):
    return gistmill.rouge(*arguments, **options).each[0, :, 2].tolist()


@pytest.mark.parametrize("text", SCRIPTS)
def test_identical_texts_in_any_script_score_100(text):
    assert compute_f1(text, text.upper()) == [100] * 3


@pytest.mark.parametrize("text", SCRIPTS)
def test_perl_protocols_ignore_non_ascii_text(text):
    assert compute_f1(text, text, "gigaword") == [0] * 3


def test_unicode_normalization_form_is_ignored():
    assert compute_f1("Zürich Straße", "ZU\u0308RICH STRASSE") == [100] * 3


def test_accented_letter_does_not_split_a_token():
    assert compute_f1("für", "f r") == [0] * 3


@pytest.mark.parametrize("options", [{}, {"max_bytes": 20}, {"max_words": 3}])
@pytest.mark.parametrize("character", "\xad\u200b\u200c\u200d\u200e\u202a\u2060\ufeff\ufe0f\u034f")
def test_invisible_characters_are_ignored(character, options):
    reference = "| The coun|cil re|signed.| Rain fell.".replace("|", character)
    assert compute_f1("The council resigned. Rain fell.", reference, **options) == [100] * 3


@pytest.mark.parametrize("text", ["İzmir ırmağı", "İZMİR IRMAĞI", "I\u0307zmir Irmağı"])
def test_turkish_case_is_ignored(text):
    assert compute_f1(text, "izmir ırmağı") == [100] * 3


def test_perl_protocols_split_at_soft_hyphens():
    f1 = compute_f1("The council resigned", "The coun\xadcil re\xadsigned", "cnndm")
    assert f1[0] == pytest.approx(25, abs=1e-3)
