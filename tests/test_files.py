import codecs
import os
import random

import pytest

from evalharness.findings import InputError
from evalharness.formats.recognising import looks_like_suite
from evalharness.system import files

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
@pytest.mark.parametrize("decode", [files.decode, files.decode_table])
def test_text_reads_the_same_however_it_was_saved(decode, data):
    assert decode(data, "a.json") == TEXT


UNICODE = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"]
TABLE_ENCODINGS = [*UNICODE, "cp1252"]


@pytest.mark.parametrize("encoding", TABLE_ENCODINGS)
@pytest.mark.parametrize(
    "table",
    [
        "",
        "q",
        "é",
        "query,file\ncafé,a.py\n",
        "query,file\noù is €5,a.py\n",
        "q,file\nÉ É,src/b.py\n",
        "query,file\n“größe” ½ œuvre ¿qué?,a.py\n",
        "query,file\nwhy charset=cp1252 breaks é,a.py\n",
    ],
)
def test_a_short_table_keeps_its_letters(table, encoding):
    assert files.decode_table(table.encode(encoding), "a.csv") == table


@pytest.mark.parametrize("encoding", TABLE_ENCODINGS)
def test_random_tables_keep_their_letters(encoding):
    rng = random.Random(0)
    words = [
        "café",
        "où",
        "größe",
        "niño",
        "€5",
        "“so”",
        "ação",
        "Åland",
        "œuvre",
        "½",
        "±",
        "É",
        "where",
        "is",
        "retry",
    ]
    for _ in range(200):
        query = " ".join(rng.choices(words, k=rng.randint(1, 4)))
        table = f"query,file\n{query},a.py\n"
        saved = table.replace("\n", "\r\n").encode(encoding)
        assert files.decode_table(saved, "a.csv") == table


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "cp1252"])
def test_a_large_table_keeps_an_accent_in_its_last_row(encoding):
    # Over 10 MB, from where charset-normalizer decodes lazily.
    table = "where are retries set,src/retry.py\n" * 300_000 + "café,a.py\n"
    is_same = files.decode_table(table.encode(encoding), "a.csv") == table
    assert is_same  # pytest would take minutes to show a difference


@pytest.mark.parametrize("cell", [b"caf\x81", b"caf\x81e"])
def test_a_table_in_no_known_encoding_is_refused_with_its_line(cell):
    with pytest.raises(InputError, match=r"a\.csv:2: encoding: byte 0x81"):
        files.decode_table(b"query,file\n" + cell + b",a.py\n", "a.csv")


@pytest.mark.parametrize("encoding", UNICODE)
def test_lossy_decoding_loses_nothing_of_unicode(encoding):
    assert files.decode_lossy(TEXT.encode(encoding)) == TEXT


def test_lossy_decoding_marks_a_bad_byte_and_keeps_line_ends():
    assert files.decode_lossy(b"caf\xe9\r\n") == "caf\ufffd\r\n"


@pytest.mark.parametrize("encoding", TABLE_ENCODINGS)
def test_a_suite_is_recognised_even_in_an_encoding_that_is_refused(folder, encoding):
    text = '[{"query": "café", "expectedFiles": ["a.py"]}]'
    assert looks_like_suite(folder.write("a.json", text.encode(encoding)))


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
