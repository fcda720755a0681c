import struct

import pytest

from gistmill import GistmillError, Input
from gistmill.corpus.pairs import read_examples
from support.tables import read_text_pairs, write_file


def test_reference_files_pair_with_input_txt(tmp_path):
    write_file(tmp_path, "input.txt", "a\n\nb\n")
    write_file(tmp_path, "task1_ref0.txt", "A\n\nB")
    write_file(tmp_path, "task1_ref1.txt", "<s> C </s> <s> D </s>\n\nE\n\n")
    expected = [("a", ["A", "C\nD"]), ("", ["", ""]), ("b", ["B", "E"])]
    assert [example[1:3] for example in read_examples(tmp_path)] == expected


def test_title_file_pairs_with_article_file(tmp_path):
    write_file(tmp_path, "train.title.txt", "A\nB")
    assert read_text_pairs(write_file(tmp_path, "train.article.txt", "a\nb")) == [
        ("a", "A"),
        ("b", "B"),
    ]


def test_shorter_summary_file_is_refused(tmp_path):
    path = write_file(tmp_path, "train.article.txt", "a\nb")
    with pytest.raises(GistmillError, match=r"short\.txt ends before line 2, but .*article"):
        read_text_pairs(Input(path, summaries=[write_file(tmp_path, "short.txt", "A\n")]))


def encode_field(number, content):
    return bytes([number << 3 | 2, len(content)]) + content


def encode_feature(key, value):
    return encode_field(
        1, encode_field(1, key) + encode_field(2, encode_field(1, encode_field(1, value)))
    )


def test_tf_example_summary_has_one_sentence_per_line(tmp_path):
    abstract = encode_feature(b"abstract", b"<s> one . </s> <s> two </s>")
    example = encode_field(1, abstract + encode_feature(b"article", b"text"))
    write_file(tmp_path, "a_000.bin", (struct.pack("q", len(example)) + example) * 2)
    assert read_text_pairs(tmp_path) == [("text", "one .\ntwo")] * 2


def test_story_summary_has_one_highlight_per_line(tmp_path):
    write_file(
        tmp_path, "b.story", "text\r\n\r\n@highlight\r\n\r\none .\r\n\r\n@highlight\r\n\r\ntwo"
    )
    assert read_text_pairs(tmp_path) == [("text", "one .\ntwo")]
