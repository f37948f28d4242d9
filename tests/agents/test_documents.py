import io
import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st
from sample_documents import NOTES, REPORT, pdf

pytest.importorskip("pypdf")

import pypdf

from rankledger.errors import InputError
from rankledger.integrations.research import documents
from rankledger.integrations.research.documents import find_documents, read_parts


def encrypted(password):
    writer = pypdf.PdfWriter(clone_from=io.BytesIO(pdf(REPORT)))
    writer.encrypt(password, "owner", algorithm="AES-256")
    writer.write(file := io.BytesIO())
    return file.getvalue()


def test_pages_keep_their_numbers_past_a_blank_one():
    parts = read_parts("report.PDF", pdf(REPORT))
    assert parts == [("page", 1, REPORT[0]), ("page", 3, REPORT[2])]


def test_ligatures_are_spelled_out_and_powers_are_kept():
    assert read_parts("a.pdf", pdf(["\ufb01rst 10² Ωμέγα"]))[0].text == "first 10² Ωμέγα"


def test_a_pdf_that_only_forbids_editing_is_read():
    assert [part.text for part in read_parts("a.pdf", encrypted(""))] == [REPORT[0], REPORT[2]]


@pytest.mark.parametrize(
    "saved",
    [
        "\ufeff" + NOTES,
        NOTES.replace("\n", "\r\n"),
        NOTES.replace("\n", "\r"),
        NOTES + "\n\n",
        NOTES.replace(" ", "\xa0"),
    ],
    ids=["BOM", "CRLF", "CR", "blank lines", "no-break spaces"],
)
def test_text_is_the_same_however_it_was_saved(saved):
    assert read_parts("a.md", saved.encode()) == [("line", 1, NOTES.strip())]


def test_form_feeds_are_pages():
    assert read_parts("a.txt", b"one\n\f\ftwo\f") == [("page", 1, "one"), ("page", 3, "two")]


@given(st.lists(st.sampled_from(["", " ", "# Title", "  indented", "a\u2028b", "word " * 200])))
def test_every_line_is_in_one_part_under_its_own_number(lines):
    lines = [*lines, "end"]
    found = [
        (number, line)
        for part in read_parts("a.md", "\n".join(lines).encode())
        for number, line in enumerate(part.text.split("\n"), start=part.number)
        if line
    ]
    assert found == [(n, line.rstrip()) for n, line in enumerate(lines, start=1) if line.strip()]


@pytest.mark.parametrize(
    ("name", "data", "cause"),
    [
        ("a.txt", lambda: "café".encode("cp1252"), "save it as UTF-8"),
        ("a.txt", lambda: "cafe".encode("utf-16-le"), "save it as UTF-8"),
        ("a.md", lambda: b" \n", "no text"),
        ("a.pdf", lambda: pdf([""]), "run OCR"),
        ("a.pdf", lambda: pdf(REPORT)[:900], "damaged"),
        ("a.pdf", lambda: b"<html>Sign in to download</html>", "no PDF"),
        ("a.pdf", lambda: encrypted("secret"), "needs a password"),
    ],
)
def test_an_unreadable_file_says_why(name, data, cause):
    with pytest.raises(InputError, match=cause):
        read_parts(name, data())


def test_a_file_past_the_limit_is_refused_unread(tmp_path):
    with open(tmp_path / "huge.txt", "wb") as file:
        file.truncate(documents.MAX_FILE_BYTES + 1)
    with pytest.raises(InputError, match="larger than 256 MiB"):
        documents.read_bytes(tmp_path / "huge.txt")


def test_hidden_and_foreign_files_are_left_out(tmp_path):
    accented = unicodedata.normalize("NFD", "café.MD")
    for name in (accented, "._a.pdf", ".git/x.txt", "photo.jpg", "sub/b.txt"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text("text")
    assert list(find_documents(tmp_path)) == ["café.MD", "sub/b.txt"]
    assert list(find_documents(tmp_path / "sub" / "b.txt")) == ["b.txt"]
