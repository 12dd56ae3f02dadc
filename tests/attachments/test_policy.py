import io
import random
import zipfile
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from claw.attachments.policy import Verdict, checked_name, judge, media_type
from claw.core.files import FileRefused, Refusal

PNG = b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR" + bytes(40)
JPEG = b"\xff\xd8\xff\xe0\0\x10JFIF" + bytes(40)
ELF = b"\x7fELF\2\1\1" + bytes(60)
WORDS = "错误：连接失败 at line 3\r\n"


def archive(member):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as file:
        file.writestr(member, "x")
    return buffer.getvalue()


def outcome(name, content):
    try:
        return judge(checked_name(name), content)
    except FileRefused as refused:
        return refused.refusal


CASES = [
    ("屏幕 截图.PNG", PNG, Verdict("屏幕 截图.PNG", True)),
    ("Shot 9.41\u202fAM.jpeg", JPEG, Verdict("Shot 9.41\u202fAM.jpeg", True)),
    ("Shot 10.15.30", PNG, Verdict("Shot 10.15.30.png", True)),
    ("", JPEG, Verdict("image.jpg", True)),
    ("a.heic", JPEG, Verdict("a.jpg", True)),
    ("a.heic", b"\0\0\0\x18ftypheic" + bytes(40), Verdict("a.heic", False)),
    ("a.webp", b"RIFF\1\0\0\0WEBPVP8 " + bytes(40), Verdict("a.webp", True)),
    ("a.pdf", b"%PDF-1.7\n", Verdict("a.pdf", False)),
    ("a.pdf", b"\xef\xbb\xbf\r\n%PDF-1.7\n", Verdict("a.pdf", False)),
    ("edited.jpg", JPEG + b"<rdf:li>ancestor</rdf:li>\n" * 2000, Verdict("edited.jpg", True)),
    ("crash.log", b"started\n" * 20 + bytes(4096) + b"restarted\n", Verdict("crash.log", False)),
    ("zeros.log", bytes(4096), Refusal.WRONG_CONTENT),
    ("a.docx", archive("[Content_Types].xml"), Verdict("a.docx", False)),
    ("app.log.1", b"\x1b[31mfailed\x1b[0m\n", Verdict("app.log.1", False)),
    ("syslog", b"BMW started\n", Verdict("syslog", False)),
    ("\u3000a..b.md. ", b"<!-- c -->\n<div>hi</div>", Verdict("a..b.md", False)),
    ("a.webp", b"RIFF\1\0\0\0WAVEfmt " + bytes(40), Refusal.WRONG_CONTENT),
    ("a.docx", archive("Main.class"), Refusal.WRONG_CONTENT),
    ("a.png", ELF, Refusal.WRONG_CONTENT),
    ("a.txt", ELF, Refusal.WRONG_CONTENT),
    ("a.txt", random.Random(1).randbytes(4000), Refusal.WRONG_CONTENT),
    ("a.pdf", b"words", Refusal.WRONG_CONTENT),
    ("tool", ELF, Refusal.BAD_TYPE),
    ("a.png.EXE", PNG, Refusal.BAD_TYPE),
    ("a.zip", archive("a"), Refusal.BAD_TYPE),
    (".incoming", b"words", Refusal.BAD_TYPE),
    ("a.SH ", b"ls", Refusal.IS_CODE),
    ("a.svg", b"x", Refusal.IS_CODE),
    ("a.txt", b"\xef\xbb\xbf#!/bin/sh\n", Refusal.IS_CODE),
    ("a.png", b'<?xml version="1.0"?>\n<!-- c -->\n<svg/>', Refusal.IS_CODE),
    ("a.txt", "\n<!DOCTYPE HTML>".encode("utf-16"), Refusal.IS_CODE),
    ("a\u202egnp.txt", b"x", Refusal.BAD_NAME),
    ("..", b"x", Refusal.BAD_NAME),
    ("a.txt", b"", Refusal.EMPTY_FILE),
]


@pytest.mark.parametrize(("name", "content", "expected"), CASES, ids=range(len(CASES)))
def test_name_and_content_are_judged_together(name, content, expected):
    assert outcome(name, content) == expected


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "gbk", "utf-16", "utf-16-le", "utf-16-be"])
def test_text_is_text_in_any_encoding_wherever_it_is_cut(encoding):
    for content in (WORDS.encode(encoding), (WORDS * 50).encode(encoding)[:301]):
        assert outcome("日志.LOG", content) == Verdict("日志.LOG", False)


@given(st.text(), st.sampled_from(["/", "\\", "../", "\0"]), st.text())
def test_a_name_with_a_path_in_it_is_refused(before, separator, after):
    assert outcome(f"{before}{separator}{after}.txt", b"x") is Refusal.BAD_NAME


@given(st.text() | st.text(". a1图"), st.integers(1, 99), st.sampled_from(["", ".txt", ".PNG"]))
def test_an_accepted_name_is_one_short_part_of_a_path(stem, times, suffix):
    for content in (PNG, b"words"):
        if isinstance(verdict := outcome(stem * times + suffix, content), Verdict):
            assert Path("/in", verdict.name).resolve().parent == Path("/in")
            assert len(verdict.name.encode()) < 240


@given(st.text("报告 aZ_-()（）1", min_size=1, max_size=60).map(str.strip))
def test_ordinary_names_are_kept(stem):
    assert outcome(f"{stem}.CSV", b"a,b") == Verdict(f"{stem}.CSV", False)


def test_only_real_pictures_are_sent_as_pictures():
    assert media_type("chart.dat", PNG) == "image/png"
    assert media_type("a.svg", b"<svg/>") == media_type("a.png", ELF) == "application/octet-stream"
    assert media_type("A.PDF", b"%PDF-") == "application/pdf"
    assert media_type("notes", b"words") == "text/plain"
