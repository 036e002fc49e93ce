import codecs
import os

import pytest

from evalharness import files
from evalharness.findings import InputError

TEXT = "naïve 検索\nsecond\n"


@pytest.mark.parametrize(
    "data",
    [
        *(
            TEXT.encode(name)
            for name in (
                "utf-8",
                "utf-8-sig",
                "utf-16",
                "utf-16-le",
                "utf-16-be",
                "utf-32",
            )
        ),
        codecs.BOM_UTF16_BE + TEXT.encode("utf-16-be"),
        codecs.BOM_UTF8 * 2 + TEXT.encode(),
        TEXT.replace("\n", "\r\n").encode(),
        TEXT.replace("\n", "\r").encode(),
    ],
)
def test_text_reads_the_same_however_it_was_saved(data):
    assert files.decode(data, "a.json") == TEXT


def test_a_legacy_encoding_is_refused_with_its_line():
    with pytest.raises(
        InputError, match=r"a\.json:2: encoding: byte 0xe9 is not valid UTF-8"
    ):
        files.decode("one\ncafé\n".encode("latin-1"), "a.json")


def test_a_file_is_read_up_to_its_limit_and_no_further(folder):
    file = folder.write("a.json", b"x" * 10)
    assert files.read_bytes(file, "a.json", limit=10) == b"x" * 10
    with pytest.raises(InputError, match="too-large"):
        files.read_bytes(file, "a.json", limit=9)


@pytest.mark.parametrize("name", ["absent.json", "."])
def test_what_cannot_be_read_is_named(folder, name):
    with pytest.raises(InputError, match="shown: unreadable"):
        files.read_text(folder.path / name, "shown")


def test_a_full_disk_leaves_the_old_file_and_no_draft(folder, monkeypatch):
    def full(_descriptor):
        raise OSError(28, "No space left on device")

    file = folder.write("result.json", "old")
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(InputError, match="unwritable: cannot write it: No space left"):
        files.save(file, "new")
    assert list(folder.path.iterdir()) == [file]
    assert file.read_text() == "old"


def test_saving_makes_folders_and_writes_through_a_link(folder):
    link = folder.path / "link.json"
    link.symlink_to("deep/er/real.json")
    files.save(link, "é")
    assert link.is_symlink()
    assert (folder.path / "deep/er/real.json").read_bytes() == "é".encode()
