"""Words arrive as they were typed, whatever the app made of them."""

import random

import msgspec
import pytest

from claw.links.telegram.events import UpdateReader
from claw.links.telegram.wire import Update, User
from tests.fakes.telegram import BOT, GROUP
from tests.fakes.telegram.people import People, user
from tests.fakes.telegram.typed import STYLES, parse
from tests.links.telegram.test_events import NAME, read

TYPED = [
    "fix __init__.py and run a || b || c",
    "2**8 + 3**4 in snake__case__name, ~~not~~ `ls -l`",
    "😀𠮷 __a😀__ 𠮷**b**",
    "**all __of `none`** this__",
    "**bold __both** italic__",
    "**__init__** and ||a ~~b~~ c||",
    "**see [the docs](https://example.org/a_b) and @carol now**",
    "run ```ls -l``` again",
    "look:\n```py\nif a:\n    __b__ = `c`\n```\nthanks",
    "```\nplain\n```",
    "a * b _ c ``d`` ***e*** and a lone ` or **",
    "`/health` returns 500",
    "```\n/app\n  main.py\n```",
    "/get __init__.py",
    "/get __pycache__",
    "/steer `ls`",
    "/steer use __all__:\n```py\nx = 1\n```",
]


@pytest.fixture
def app():
    return People()


def marked(kind, offset, length, **fields):
    return {"type": kind, "offset": offset, "length": length, **fields}


@pytest.mark.parametrize("typed", TYPED)
def test_typed_markup_comes_back_wherever_text_appears(app, typed):
    text, entities = parse(typed)
    assert text != typed or typed.startswith("a * b")
    said = app.type(typed)
    assert read(said).text == typed
    assert read(app.send_photo(b"x", caption=text, caption_entities=entities)).text == typed
    assert read(app.say("why?", reply_to=said)).quote.text == typed
    assert read(*app.forward(typed)).forwards[0].text == typed
    assert read(app.edit(app.say("first"), typed)).message.text == typed
    assert read(app.type(f"{NAME} {typed}", chat=GROUP)).text == typed


def random_text(chance, length):
    """Marks never stand side by side, since Telegram does not keep their order."""
    words = ["a", "init", ".py", " ", "\n", "😀", "𠮷", "修", "-", "x*y", "p|q", " /usr/bin ", " @carol "]
    special = [
        *STYLES,
        *STYLES,
        "`c __d__ 😀`",
        "[e f](https://example.org/g)",
        "\n```sh\nh || i\n  j\n```\n",
    ]
    return "x".join(chance.choice(chance.choice([words, special])) for _ in range(length)).join("xx")


@pytest.mark.parametrize("seed", range(10))
def test_any_typed_text_survives_the_round_trip(app, seed):
    chance = random.Random(seed)
    for _ in range(100):
        typed = random_text(chance, chance.randrange(1, 30))
        assert read(app.type(typed)).text == typed


def read_each(updates):
    reader = UpdateReader("telegram:main", User(BOT, True, NAME[1:]))
    return [reader.read([msgspec.convert(update, Update)], 0) for update in updates]


@pytest.mark.parametrize("cut_at", range(-2, 52))
def test_a_paste_joins_exactly_wherever_it_is_cut(app, cut_at):
    typed = (
        "x" * (4096 - cut_at)
        + " 😀 **a __b__ c** `d e`  \n```py\n/usr/bin\n  f\n```\n /tmp ||g||  h"
        + "y" * 50
    )
    first, second = read_each(app.paste(typed))
    assert first.room_left <= 1 < second.room_left
    joined = first.text + second.text
    is_after_block = first.text.endswith("  f\n")  # the next piece cannot know that the line has ended
    assert joined == (typed.replace("  f\n", "  f\n\n") if is_after_block else typed)


def test_a_long_code_block_that_is_cut_twice_is_one_block(app):
    typed = "```py\n" + "some_name = 1\n" * 700 + "```"
    assert "".join(piece.text for piece in read_each(app.paste(typed))) == typed


def test_a_code_block_that_is_cut_between_lines_becomes_two(app):
    first, second = read_each(app.paste("```sh\n" + "/usr/bin/env a\n" * 300 + "```", at_lines=True))
    assert first.text.endswith("env a\n```\n") and second.text.startswith("```sh\n/usr/bin/env a\n")


def test_a_later_piece_names_nobody_but_a_command_after_it_counts(app):
    full = "x" * 4096
    pieces = read_each(
        [app.say(text, chat=GROUP) for text in (full, "/tmp is full", full, "@carol", full, "/stop")]
    )
    assert [(each.addressed, each.for_others) for each in pieces[1::2]] == [(False, False)] * 2 + [
        (True, False)
    ]


def test_room_is_counted_before_the_markup_returns_and_only_for_a_text(app):
    assert read(app.type(f"{NAME} __😀__")).room_left == 4096 - len(NAME) - 3
    assert read(app.say("😀" * 4096)).room_left == 0
    assert read(app.send_photo(b"x", caption="hi")).room_left is None


@pytest.mark.parametrize(
    ("typed", "text"),
    [
        ("`/pair ABCD`", "/pair ABCD"),
        ("```\n/pair ABCD\n```", "/pair ABCD\n"),
        ("/pair ||ABCD||", "/pair ABCD"),
        ("/get `my __file__.txt`", "/get my __file__.txt"),
        ("`/project` **shop**", "/project shop"),
        ("`/status`", "/status"),
        (f"{NAME} `/stop`", "/stop"),
        (f"  a\n{NAME} b \n", "  a\nb \n"),
    ],
)
def test_a_command_works_in_formatting_and_other_white_space_stays(app, typed, text):
    assert read(app.type(typed)).text == text


def test_a_bold_command_or_mention_leaves_no_marks(app):
    command = [marked("bot_command", 0, 5), marked("bold", 0, 5)]
    assert read(app.say("/stop", entities=command)).text == "/stop"
    mention = [marked("mention", 0, len(NAME)), marked("bold", 0, len(NAME))]
    assert read(app.say(f"{NAME} go", entities=mention)).text == "go"


@pytest.mark.parametrize("command", ["/plan add a cache", "/models big", "/help switch", "/answer 2"])
def test_a_command_that_takes_an_argument_can_be_pasted_as_code(app, command):
    assert read(app.type(f"`{command}`")).text == command


@pytest.mark.parametrize(
    ("entity", "text"),
    [
        (marked("underline", 2, 3), "a\n<u>b\nc</u>\nd"),
        (marked("blockquote", 2, 3), "a\n> b\n> c\nd"),
        (marked("expandable_blockquote", 2, 4), "a\n> b\n> c\nd"),
        (marked("text_mention", 0, 1, user=user(42)), "[a](tg://user?id=42)\nb\nc\nd"),
        (marked("date_time", 6, 1, unix_time=9), "a\nb\nc\n[d](tg://time?unix=9)"),
        (marked("bold", 6, 99), "a\nb\nc\n**d**"),
        (marked("custom_emoji", 0, 1), "a\nb\nc\nd"),
    ],
)
def test_formatting_from_the_menu_is_kept(app, entity, text):
    assert read(app.say("a\nb\nc\nd", entities=[entity])).text == text


def test_code_that_holds_a_backtick_gets_a_longer_mark(app):
    assert read(app.say("a `b`", entities=[marked("code", 0, 5)])).text == "`` a `b` ``"


def test_a_selection_gets_its_code_from_the_whole_message(app):
    earlier = app.type("😀 ls or `ls` __now__")
    assert (
        read(app.say("this", reply_to=earlier, quote={"text": "ls no", "position": 9})).quote.text
        == "`ls` __no__"
    )


def test_a_rich_message_reads_as_markdown_with_its_files(app):
    def paragraph(*text):
        return {"type": "paragraph", "text": list(text)}

    code = {"type": "pre", "text": "x = 1", "language": "py"}
    blocks = [
        paragraph({"type": "mention", "text": NAME}, " fix ", {"type": "italic", "text": "init"}, ".py"),
        {"type": "heading", "size": 2, "text": {"type": "url", "text": "Bug", "url": "https://example.org"}},
        {
            "type": "list",
            "items": [{"label": "1.", "blocks": [paragraph("run"), code]}, {"blocks": [paragraph("see")]}],
        },
        {"type": "blockquote", "blocks": [paragraph("no"), paragraph("way")], "credit": "Ann"},
        {"type": "table", "cells": [[{"text": "a"}, {"text": "b"}], [{"text": "1"}, {}]]},
        {"type": "photo", "photo": [{"file_id": "p"}], "caption": {"text": "shot"}},
        {"type": "yet_unknown", "text": "end"},
    ]
    event = read(app.say(chat=GROUP, rich_message={"blocks": blocks}))
    assert (event.addressed, [file.handle for file in event.attachments]) == (True, ["p"])
    assert event.text.split("\n\n") == [
        "fix __init__.py",
        "## [Bug](https://example.org)",
        "1. run\n   ```py\n   x = 1\n   ```\n- see",
        "> no\n> \n> way\n> Ann",
        "| a | b |\n|---|---|\n| 1 |  |",
        "shot",
        "end",
    ]
