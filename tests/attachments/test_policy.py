import io
import random
import zipfile
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from claw.attachments.policy import Verdict, checked_name, judge, media_type, numbered
from claw.core.files import FileRefused, Refusal
from claw.texts import Say

PNG = b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR" + bytes(40)
JPEG = b"\xff\xd8\xff\xe0\0\x10JFIF" + bytes(40)
ELF = b"\x7fELF\2\1\1" + bytes(60)
WORDS = "错误：连接失败 at line 3\r\n"


def archive(member):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as file:
        file.writestr(member, "x")
    return buffer.getvalue()


def outcome(name, content, setting="safe"):
    try:
        return judge(checked_name(name, setting), content, setting)
    except FileRefused as refused:
        return refused.refusal


PICTURES = [
    ("屏幕 截图.PNG", PNG, "屏幕 截图.PNG"),
    ("Shot 9.41\u202fAM.jpeg", JPEG, "Shot 9.41\u202fAM.jpeg"),
    ("Shot 10.15.30", PNG, "Shot 10.15.30.png"),
    ("", JPEG, "image.jpg"),
    ("a.heic", JPEG, "a.jpg"),
    ("a.jfif", JPEG, "a.jpg"),
    ("a.heic", b"\0\0\0\x18ftypheic" + bytes(40), "a.heic"),
    ("", b"\0\0\0\x18ftypmif1\0\0\0\0mif1heix" + bytes(40), "image.heic"),
    ("a.webp", b"RIFF\1\0\0\0WEBPVP8 " + bytes(40), "a.webp"),
    ("edited.jpg", JPEG + b"<rdf:li>ancestor</rdf:li>\n" * 2000, "edited.jpg"),
]
HARMLESS = [
    ("a.pdf", b"%PDF-1.7\n"),
    ("a.pdf", b"words"),
    ("crash.log", b"started\n" * 20 + bytes(4096) + b"restarted\n"),
    ("a.docx", archive("[Content_Types].xml")),
    ("a.zip", archive("run.sh")),
    ("logs.tar.gz", b"\x1f\x8b\x08" + bytes(40)),
    ("app.log.1", b"\x1b[31mfailed\x1b(B\x0f\x1b[0m\n"),
    ("book.xls", b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1" + bytes(16) + b">\0\3\0"),
    ("disk.bin", bytes(4096)),
    ("empty.dat", b""),
    ("syslog", b"BMW started\n"),
    ("cities.txt", b"MZ Maputo\n"),
    ("a..b.md", b"<!-- c -->\n<div>hi</div>"),
    ("a.webp", b"RIFF\1\0\0\0WAVEfmt " + bytes(40)),
    ("clip.mp4", b"\0\0\0\x18ftypmp42\0\0\0\0mp42isom" + bytes(40)),
    ("a.txt", random.Random(1).randbytes(4000)),
    *((name, b"words") for name in ("config.yaml", "schema.sql", ".gitignore", "nb.ipynb", ".incoming")),
    ("a.txt", b""),
]
UNSAFE = [
    *((name, ELF, Refusal.BAD_TYPE) for name in ("a.png", "a.txt", "tool", "libc.so.6.1")),
    ("setup.dat", b"MZ\x90\0\3" + bytes(60), Refusal.BAD_TYPE),
    ("tool", b"\xcf\xfa\xed\xfe" + bytes(60), Refusal.BAD_TYPE),
    ("a.png.EXE", PNG, Refusal.BAD_TYPE),
    ("app.apk", archive("classes.dex"), Refusal.BAD_TYPE),
    *((name, b"x", Refusal.IS_CODE) for name in ("main.py", "a.SH", "a.svg", "a.html", "a.js", "a.bat")),
    ("__init__.py", b"", Refusal.IS_CODE),
    ("a.txt", b"\xef\xbb\xbf#!/bin/sh\n", Refusal.IS_CODE),
    ("a.png", b'<?xml version="1.0"?>\n<!-- c -->\n<svg/>', Refusal.IS_CODE),
    ("a.txt", "\n<!DOCTYPE HTML>".encode("utf-16"), Refusal.IS_CODE),
]


@pytest.mark.parametrize("setting", ["any", "safe"])
def test_harmless_files_pass_under_either_setting(setting):
    for name, content, saved_as in PICTURES:
        assert outcome(name, content, setting) == Verdict(saved_as, True)
    for name, content in HARMLESS:
        assert outcome(name, content, setting) == Verdict(name, False)
    for encoding in ("utf-8", "gbk", "utf-16"):
        assert outcome("导出.XLS", "名称\t1\n".encode(encoding), setting) == Verdict("导出.XLS.txt", False)
    nameless = [outcome("", content, setting).name for content in (b"words", b"%PDF-1", bytes(9))]
    assert nameless == ["file.txt", "file.pdf", "file"]


@pytest.mark.parametrize(("name", "content", "refusal"), UNSAFE, ids=range(len(UNSAFE)))
def test_only_safe_refuses_scripts_pages_and_programs(name, content, refusal):
    assert outcome(name, content) is outcome(f"\u3000{name}. ", content) is refusal
    assert outcome(name, content, "any") == Verdict(name, False)


@pytest.mark.parametrize(
    ("name", "saved_as"),
    [
        ("../../etc/app.conf", "app.conf"),
        ("C:\\logs\\app.log", "app.log"),
        ("a\u202egnp\n\0.txt", "a_gnp__.txt"),
        ("..", "file.txt"),
        ("logs/", "file.txt"),
    ],
)
def test_any_mends_a_name_that_safe_refuses(name, saved_as):
    assert outcome(name, b"x") is Refusal.BAD_NAME
    assert outcome(name, b"x", "any").name == saved_as


@pytest.mark.parametrize("refusal", [Refusal.BAD_NAME, Refusal.BAD_TYPE, Refusal.IS_CODE])
def test_each_refusal_by_safe_names_the_setting_and_its_cure(refusal):
    for text in Say[refusal.name]:
        assert all(f"`{word}`" in text for word in ("attachments", "safe", "any"))


def test_a_second_file_of_one_name_keeps_its_extension():
    assert [numbered(name, 2) for name in ("a.log.1", ".env", "README")] == [
        "a (2).log.1",
        ".env (2)",
        "README (2)",
    ]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "gbk", "utf-16", "utf-16-le", "utf-16-be"])
def test_text_is_text_in_any_encoding_wherever_it_is_cut(encoding):
    for content in (WORDS.encode(encoding), (WORDS * 50).encode(encoding)[:301]):
        assert outcome("日志.LOG", content) == Verdict("日志.LOG", False)


@given(st.text(), st.sampled_from(["/", "\\", "../", "\0"]), st.text())
def test_safe_refuses_a_name_with_a_path_in_it(before, separator, after):
    assert outcome(f"{before}{separator}{after}.txt", b"x") is Refusal.BAD_NAME


@given(st.text() | st.text(". a1图/\\\0\udc80"), st.integers(1, 99), st.sampled_from(["", ".txt", ".PNG"]))
def test_any_name_becomes_one_short_part_of_a_path(stem, times, suffix):
    for content in (PNG, b"words"):
        name = outcome(stem * times + suffix, content, "any").name
        assert Path("/in", name).resolve().parent == Path("/in")
        assert len(name.encode()) <= 205


@given(st.text("报告 aZ_-()（）1", min_size=1, max_size=60).map(str.strip))
def test_ordinary_names_are_kept(stem):
    assert outcome(f"{stem}.CSV", b"a,b") == Verdict(f"{stem}.CSV", False)


def test_only_real_pictures_are_sent_as_pictures():
    assert media_type("chart.dat", PNG) == "image/png"
    assert media_type("a.svg", b"<svg/>") == media_type("a.png", ELF) == "application/octet-stream"
    assert media_type("A.PDF", b"%PDF-") == "application/pdf"
    assert media_type("notes", b"words") == "text/plain"
