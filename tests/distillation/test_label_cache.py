import signal

import pytest

from gistmill.distillation.label_cache import REPLIES_FILE, open_cached_teacher
from gistmill.distillation.teacher import LabelOptions, Reply
from gistmill.errors import GistmillError
from support.teachers import FunctionTeacher

DOCUMENTS = list("abcdef")


def request_texts(directory, teacher, documents=DOCUMENTS, **options):
    with open_cached_teacher(teacher, directory) as cached:
        return [r.reply.text for r in cached.request_replies(documents, LabelOptions(**options))]


def test_each_reply_is_requested_once(tmp_path):
    teacher = FunctionTeacher()
    assert request_texts(tmp_path, teacher, ["b", "a", "b"]) == ["B", "A", "B"]
    assert request_texts(tmp_path, teacher) == list("ABCDEF")
    assert sorted(teacher.documents) == DOCUMENTS


@pytest.mark.parametrize(
    ("fingerprint", "options"),
    [
        ("other", {}),
        ("function", {"prompt": "Title: {document}"}),
        ("function", {"min_tokens": 2}),
        ("function", {"beam": 2}),
    ],
)
def test_other_teacher_or_options_reuse_and_delete_nothing(tmp_path, fingerprint, options):
    request_texts(tmp_path, FunctionTeacher())
    assert request_texts(tmp_path, FunctionTeacher(str, fingerprint), **options) == DOCUMENTS
    assert request_texts(tmp_path, teacher := FunctionTeacher()) == list("ABCDEF")
    assert teacher.documents == []


def test_higher_max_tokens_repeats_only_truncated_replies(tmp_path):
    teacher = FunctionTeacher(lambda text: Reply(text, "truncated") if text == "c" else text)
    for max_tokens in (10, 10, 20):
        request_texts(tmp_path, teacher, max_tokens=max_tokens)
    assert teacher.documents == [*DOCUMENTS, "c"]


def test_lower_max_tokens_rejects_longer_replies_without_a_request(tmp_path):
    with open_cached_teacher(teacher := FunctionTeacher(), tmp_path) as cached:
        records = [cached.request_replies(["a"], LabelOptions(max_tokens=n))[0] for n in (9, 4, 9)]
    assert [record.reply.status for record in records] == ["finished", "truncated", "finished"]
    assert teacher.documents == ["a"]


def test_refusal_is_cached_and_failure_is_not(tmp_path):
    teacher = FunctionTeacher(lambda text: Reply("", "failed" if text == "a" else "refused"))
    for _ in range(2):
        request_texts(tmp_path, teacher, ["a", "b"])
    assert teacher.documents == ["a", "b", "a"]


def test_each_batch_is_on_disk_before_the_next(tmp_path):
    teacher = FunctionTeacher(lambda _: str((tmp_path / REPLIES_FILE).read_bytes().count(b"\n")))
    assert request_texts(tmp_path, teacher) == list("002244")


def test_partial_line_loses_only_its_record(tmp_path):
    request_texts(tmp_path, teacher := FunctionTeacher())
    path = tmp_path / REPLIES_FILE
    path.write_bytes(path.read_bytes()[:-9])
    for _ in range(2):
        assert request_texts(tmp_path, teacher) == list("ABCDEF")
    assert teacher.documents == [*DOCUMENTS, "f"]


def test_error_stops_later_batches_and_keeps_earlier_ones(tmp_path):
    with pytest.raises(KeyError):
        request_texts(tmp_path, FunctionTeacher({"a": "A", "b": "B", "e": "", "f": ""}.__getitem__))
    request_texts(tmp_path, teacher := FunctionTeacher())
    assert teacher.documents == list("cdef")


def test_interrupt_keeps_the_running_batch(tmp_path, request):
    handler = signal.signal(
        signal.SIGINT, signal.default_int_handler
    )  # a background job ignores it
    request.addfinalizer(lambda: signal.signal(signal.SIGINT, handler))

    def write_reply(text):
        if text == "a":
            signal.raise_signal(signal.SIGINT)
        return text

    with pytest.raises(KeyboardInterrupt):
        request_texts(tmp_path, first := FunctionTeacher(write_reply))
    request_texts(tmp_path, second := FunctionTeacher())
    assert first.documents + second.documents == DOCUMENTS


def test_second_run_cannot_open_the_cache(tmp_path):
    teacher = FunctionTeacher()
    with open_cached_teacher(teacher, tmp_path), pytest.raises(GistmillError, match="Another run"):
        request_texts(tmp_path, teacher)
