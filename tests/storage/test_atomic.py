import os
import stat

import pytest

from gistmill import GistmillError
from gistmill.storage.atomic import open_atomic, write_bytes

posix_only = pytest.mark.skipif(os.name != "posix", reason="needs POSIX file modes")


def get_mode(path):
    return stat.S_IMODE(path.stat().st_mode)


@posix_only
@pytest.mark.parametrize("mode", [0o600, 0o640, 0o666, 0o444])
def test_replaced_file_keeps_its_mode(tmp_path, mode):
    (path := tmp_path / "a").touch()
    path.chmod(mode)
    with open_atomic(path):
        assert [get_mode(entry) for entry in tmp_path.iterdir()] == [mode, mode]
    assert get_mode(path) == mode


@posix_only
def test_new_file_has_the_default_mode(tmp_path):
    (tmp_path / "plain").touch()
    write_bytes(tmp_path / "a", b"")
    assert get_mode(tmp_path / "a") == get_mode(tmp_path / "plain")


def test_concurrent_writers_have_separate_temporary_files(tmp_path):
    with open_atomic(tmp_path / "a") as outer, open_atomic(tmp_path / "a") as inner:
        assert len(list(tmp_path.glob(".*.partial"))) == 2
        outer.write(b"outer")
        inner.write(b"the inner file")
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [b"outer"]


def test_failed_write_leaves_only_the_old_file(tmp_path):
    write_bytes(tmp_path / "a", b"old")
    with pytest.raises(GistmillError, match="No space"), open_atomic(tmp_path / "a"):
        raise OSError(28, "No space left on device")
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [b"old"]


@posix_only
def test_longest_file_name_can_be_written(tmp_path):
    write_bytes(tmp_path / ("a" * 255), b"new")
    assert (tmp_path / ("a" * 255)).read_bytes() == b"new"
