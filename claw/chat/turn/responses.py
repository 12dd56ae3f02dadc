"""How an agent's question reads in a chat, and what a person's reply to it means. Nothing here does I/O."""

import re
from collections.abc import Sequence

from claw.chat.chat import MAX_BUTTONS, Chat, Refused, one_line, shortened
from claw.chat.questions import Form
from claw.core.inquiries import Inquiry, NoResponse, Option, Response
from claw.core.outbound import MAX_QUESTION_BYTES, Button
from claw.core.width import ordinary_width
from claw.delivery.markdown import code_block
from claw.delivery.markdown_blocks import encodable
from claw.texts import Say, paragraphs, sentences

MAX_TEXT = 8_000  # characters of a question
MAX_OPTIONS = 300  # enough for a list of countries
LABEL_SHOWN, DESCRIPTION_SHOWN = 200, 300  # characters, in the list
ON_A_BUTTON = 30  # characters that a phone shows of a label

_SKIP = ("skip", "跳过")
_YES = ("yes", "y", "ok", "okay", "true", "是", "是的", "好", "好的", "可以", "对", "确定", "确认")
_NO = ("no", "n", "false", "否", "不", "不是", "不要", "不用", "不行")
_NUMBERS = re.compile(r"#?[0-9]{1,3}(?:(?:[\s,、;&+和]|and)+#?[0-9]{1,3})*")
_INTEGER = re.compile(r"[-+]?[0-9]{1,18}")
_DECIMAL = re.compile(r"[-+]?(?:[0-9]{1,18}(?:\.[0-9]{1,18})?|\.[0-9]{1,18})")
_MARKUP = re.compile(r"[\\`*_\[\]<>~|&]")


def form_for(chat: Chat, question_id: str, inquiry: Inquiry, agent: str) -> Form:
    """`agent` is the title of the one that asks."""
    options = _options(chat, inquiry)
    has_buttons = chat.shows_offers and len(options) <= MAX_BUTTONS
    buttons_say_all = has_buttons and not inquiry.takes_several and all(map(_fits_a_button, options))
    heading = chat.text(Say.AGENT_ASKS, agent=agent)
    if inquiry.server:
        heading = chat.text(Say.SERVER_ASKS, server=chat.name(inquiry.server))
    parts = [heading, _closed(shortened(inquiry.text.strip(), MAX_TEXT))]
    if not buttons_say_all:
        parts.append("\n".join(_row(number, option) for number, option in enumerate(options, 1)))
    parts.append(_how_to_answer(chat, inquiry, has_buttons=has_buttons))
    markdown, preface = encodable(paragraphs(*parts)), ""
    if chat.shows_offers and len(markdown.encode()) > MAX_QUESTION_BYTES:
        markdown, preface = chat.text(Say.QUESTION_IS_ABOVE), markdown

    buttons = []
    for number, option in enumerate(options if has_buttons else (), 1):
        label = one_line(option.label, ON_A_BUTTON)
        buttons.append(
            Button(label if buttons_say_all else f"{number}. {label}", f"/answer {question_id} #{number}")
        )
    buttons.append(Button(chat.text(Say.SKIP), f"/answer {question_id} #skip"))
    return Form(question_id, markdown, buttons, chat.text(Say.REPLY_TO_SKIP), preface)


def read_response(chat: Chat, inquiry: Inquiry, typed: str) -> Response | NoResponse:
    """What a reply or a press answers. Raises `Refused` if the question cannot take it."""
    options, plain = _options(chat, inquiry), _plain(typed)
    chosen = _chosen(chat, options, plain, takes_several=inquiry.takes_several)
    if not chosen and plain.removeprefix("#") in _SKIP:
        return "skipped"
    match inquiry.expects:
        case "yes_or_no" if chosen or plain in (*_YES, *_NO):
            return Response("yes" if chosen == (0,) or plain in _YES else "no")
        case "words" | "option" if chosen:
            return Response(", ".join(options[place].label for place in chosen), chosen)
        case "words" if plain or typed.strip():
            return Response(typed.strip())
        case "integer" if _INTEGER.fullmatch(plain):
            return Response(plain)
        case "number" if _DECIMAL.fullmatch(plain):
            return Response(plain)
    raise Refused(sentences(chat.text(Say.NOT_AN_ANSWER), _how_to_answer(chat, inquiry, has_buttons=False)))


def describe_response(chat: Chat, inquiry: Inquiry, response: Response) -> str:
    """The line that replaces the buttons. It is stored, so it leaves out a person's own words."""
    if inquiry.expects == "yes_or_no":
        return chat.text(Say.QUESTION_CHOSEN, labels=chat.text(Say[response.text.upper()]))
    if response.chosen:
        labels = chat.listed(inquiry.options[place].label for place in response.chosen)
        return chat.text(Say.QUESTION_CHOSEN, labels=one_line(labels, LABEL_SHOWN))
    return chat.text(Say.QUESTION_ANSWERED)


def _options(chat: Chat, inquiry: Inquiry) -> Sequence[Option]:
    if inquiry.expects == "yes_or_no":
        return Option(chat.text(Say.YES)), Option(chat.text(Say.NO))
    return inquiry.options[:MAX_OPTIONS]


def _chosen(chat: Chat, options: Sequence[Option], plain: str, *, takes_several: bool) -> tuple[int, ...]:
    """The places of the options that a reply names by label or number. Buttons put `#` before a number."""
    numbers = [int(each) for each in re.findall("[0-9]+", plain)] if _NUMBERS.fullmatch(plain) else []
    places = tuple(dict.fromkeys(number - 1 for number in numbers))
    if not all(0 <= place < len(options) for place in places) or (len(places) > 1 and not takes_several):
        places = ()
    if plain.startswith("#") and (places or plain == "#skip"):
        return places
    by_label = tuple(place for place, option in enumerate(options) if _plain(option.label) == plain)[:1]
    if by_label and places and by_label != places:
        raise Refused(chat.text(Say.NUMBER_OR_LABEL, number=places[0] + 1, other=by_label[0] + 1))
    return by_label or places


def _how_to_answer(chat: Chat, inquiry: Inquiry, *, has_buttons: bool) -> str:
    has_options, said = bool(_options(chat, inquiry)), []
    if has_options and not has_buttons:
        said.append(Say.REPLY_WITH_OPTION)
    if has_options and inquiry.takes_several:
        said.append(Say.REPLY_WITH_SEVERAL)
    if inquiry.expects == "words":
        said.append(Say.OR_REPLY_IN_WORDS if has_options else Say.REPLY_IN_WORDS)
    elif inquiry.expects in ("integer", "number"):
        said.append(Say[f"REPLY_WITH_{inquiry.expects.upper()}"])
    if said and chat.needs_mention:
        said.append(Say.REPLY_IN_GROUP)
    return sentences(*map(chat.text, said))


def _fits_a_button(option: Option) -> bool:
    return 0 < len(option.label.strip()) <= ON_A_BUTTON and not option.description.strip()


def _row(number: int, option: Option) -> str:
    label, description = (
        one_line(option.label, LABEL_SHOWN),
        one_line(option.description, DESCRIPTION_SHOWN),
    )
    label, description = (_MARKUP.sub(r"\\\g<0>", text) for text in (label or "…", description))
    return f"{number}. **{label}**" + (f" – {description}" if description else "")


def _closed(text: str) -> str:
    """A code fence that is left open would swallow the options, so such a text is shown as it is."""
    fences = re.findall(r"^ {0,3}(?:```|~~~)", text, re.MULTILINE)
    return code_block(text) if len(fences) % 2 else text


def _plain(typed: str) -> str:
    return ordinary_width(typed).strip().strip("`.。!) ").casefold()
