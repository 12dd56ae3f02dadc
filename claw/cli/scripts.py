"""`claw chats`, `claw send` and `claw ask`: reaching a chat from a script."""

import codecs
import math
import os
import stat
import sys
import time
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from pathlib import Path

import click
import msgspec

from claw.attachments.outgoing import stage_for_script
from claw.cli.beside_service import open_chats
from claw.cli.common import config_option, warn
from claw.config.paths import Paths
from claw.core.errors import ClawError, ConfigError
from claw.core.files import MAX_FILES, FileRefused
from claw.core.keys import ChatKey
from claw.core.outbound import File
from claw.delivery.durable import delete_copy
from claw.links.kinds import CHANNEL_KINDS
from claw.service.status import LIVE_STATES, is_running, read_status
from claw.store.database import StoreError
from claw.store.script_requests import Ask, Send
from claw.store.store import Store
from claw.triggers import scripts
from claw.triggers.addresses import ListedChat

LOOK_EVERY = 0.1  # seconds between looks at an ask that `--wait` waits for
GIVE_UP_AFTER = 30.0  # seconds for which claw may be down, or leave the ask untaken; a restart takes less
HELD = (
    "The message is held, not delivered: the service lets the bot send nothing more there for now. "
    "It goes out when the user next writes to the bot."
)

# How `--wait` exits. As for every command, 2 is wrong usage, and 3 a claw that does not run.
CLAW_IS_DOWN, TIMED_OUT = 3, 7
ENDINGS = {
    "failed": (1, "The task failed."),
    "stopped": (4, "The task was stopped."),
    "refused": (5, "The task was refused, and did not run."),
    "expired": (5, "The task waited for longer than maxMessageAge, and did not run."),
    "unknown": (6, "claw was restarted during the task, so it may be half done."),
}


class NoAnswer(ClawError):
    """`--wait` ends without an answer."""

    def __init__(self, exit_status: int, why: str) -> None:
        super().__init__(why)
        self.exit_status = exit_status


to_option = click.option(
    "--to", metavar="CHAT", help="An address from `claw chats`.  [default: the owner's private chat]"
)
_id_option = click.option("--id", "key", metavar="ID", help="A retry with the same id does nothing twice.")


@click.command()
@click.option("--json", "as_json", is_flag=True, help="Print a JSON object.")
@config_option
def chats(paths: Paths, as_json: bool) -> None:
    """List the chats, with the addresses that --to takes.

    A group or a topic is listed once an allowed person has written to the bot there.
    """
    with open_chats(paths) as claw:
        listed = claw.addresses.listing()
    if as_json:
        click.echo(msgspec.json.encode({"chats": listed}))
        return
    width = max(len(chat.address) for chat in listed)
    for chat in listed:
        click.echo(f"{chat.address:{width}}  {_describe(chat)}")


def _describe(chat: ListedChat) -> str:
    kind = "the owner's private chat" if chat.owner else chat.kind
    if chat.account == "web":
        kind = "".join(filter(str.isprintable, chat.title)) or "no title yet"
    return f"{kind} (default)" if chat.default else kind


@click.command()
@click.argument("words", nargs=-1, metavar="[TEXT]")
@to_option
@click.option("--file", "files", multiple=True, metavar="PATH", help="A file to send. It can be repeated.")
@_id_option
@config_option
def send(
    paths: Paths, words: tuple[str, ...], to: str | None, files: tuple[str, ...], key: str | None
) -> None:
    """Post a message or a file in a chat. If claw is down, it goes out when claw is back.

    The text is Markdown. Without a text or a file, or in place of a -, it is read from standard input.

    \b
    Examples:
      claw send "The backup is done"
      df -h | claw send --to telegram:work/group:-100123
      claw send --file report.pdf --id report-2027-01 "January's report"
    """
    if len(files) > MAX_FILES:
        raise ConfigError(f"One message can have {MAX_FILES} files. Send the rest in another.")
    request_id = scripts.request_id(key := scripts.new_key() if key is None else key)
    with open_chats(paths) as claw, ExitStack() as unless_needed:
        chat, text = claw.addresses.find(to), read_text(words) if words or not files else ""
        if not (text or files):
            raise ConfigError("There is nothing to send. Give a text, pipe one in, or pass --file.")
        claw.check_served(chat)
        copies = []
        for file in files:
            copies.append(_stage(paths, file))
            unless_needed.callback(delete_copy, copies[-1])
        request = Send(text, tuple(copies))
        digest = scripts.digest_of(key, chat, request)
        if not scripts.submit(claw.store, request_id, chat, request, digest, keeps_answer=False):
            warn("That id has been sent before, so nothing is sent again.")
            return
        unless_needed.pop_all()
        if not is_running(paths):
            unless = ", unless it has to be held until the user writes" if _is_rationed(chat) else ""
            warn(f"claw is not running. The message goes out when it starts{unless}.")
        elif _is_rationed(chat):
            _tell_if_held(scripts.SendWatch(claw.store, request_id, chat, request))


def _is_rationed(chat: ChatKey) -> bool:
    return any(chat.account.startswith(f"{kind.name}:") for kind in CHANNEL_KINDS if kind.abilities.ration)


def _tell_if_held(watch: scripts.SendWatch) -> None:
    """Wait until the message has gone or is held. It stays with claw either way, so neither is an error."""
    deadline = time.monotonic() + scripts.CONFIRM_WITHIN
    while time.monotonic() < deadline:
        time.sleep(LOOK_EVERY)
        if (is_held := watch.is_held()) is not None:
            if is_held:
                warn(HELD)
            return
    warn("The message is not delivered yet. claw keeps it, and `claw status` says if it is held.")


@click.command()
@click.argument("words", nargs=-1, metavar="[PROMPT]")
@to_option
@click.option("--wait", is_flag=True, help="Print the answer, and exit by the outcome.")
@click.option(
    "--timeout", type=click.FloatRange(min=0), metavar="SECONDS", help="Like --wait, but for so long at most."
)
@_id_option
@config_option
def ask(
    paths: Paths, words: tuple[str, ...], to: str | None, wait: bool, timeout: float | None, key: str | None
) -> None:
    """Run a prompt in a chat, as if its account's owner had sent it. The answer goes to the chat.

    Without a prompt, or in place of a -, it is read from standard input.

    \b
    With --wait, the exit code is:
      0  answered       3  claw is down      6  a crash cut it short
      1  it failed      4  it was stopped    7  --timeout passed
      2  wrong usage    5  it did not run

    \b
    Examples:
      claw ask "Summarise yesterday's commits"
      make test 2>&1 | claw ask --wait "Why does this fail?" -
    """
    has_id, wait = key is not None, wait or timeout is not None
    request_id = scripts.request_id(key := scripts.new_key() if key is None else key)
    with open_chats(paths) as claw:
        store = claw.store
        claw.addresses.check_has_owner(chat := claw.addresses.find(to))
        if not (request := Ask(read_text(words))).text:
            raise ConfigError("There is no prompt. Give one, or pipe one in.")
        claw.check_served(chat)
        digest = scripts.digest_of(key, chat, request)
        is_new = scripts.submit(store, request_id, chat, request, digest, keeps_answer=wait or has_id)
        if not (is_new or wait):
            warn("That id has been asked before, so nothing runs again.")
        elif is_new and not is_running(paths):
            limit = _in_words(claw.max_message_age) if claw.max_message_age else "maxMessageAge"
            warn(f"claw is not running. The prompt runs if it starts within {limit}.")
        if wait:
            outcome = _wait_for(paths, store, request_id, math.inf if timeout is None else timeout)
            if not has_id:  # nobody can ask for the answer again
                with suppress(StoreError):
                    store.script_requests.forget(request_id)
            _report(outcome)


def read_text(words: Sequence[str]) -> str:
    """The words, with standard input as a paragraph in place of a `-`. With no words, standard input.

    Between two words, a `-` is text unless something is piped in.
    """
    is_typed = sys.stdin is None or sys.stdin.isatty()
    if not words:
        return "" if is_typed else scripts.clean_text(_read_input())
    ends = (0, len(words) - 1)
    dashes = [at for at, word in enumerate(words) if word == "-" and (at in ends or not is_typed)]
    if not dashes:
        return scripts.clean_text(" ".join(words))
    if is_typed:
        click.echo("Type the text for the -, and end it with Ctrl+D.", err=True)
    at = next((each for each in dashes if each in ends), dashes[0])
    if not (piped := scripts.clean_text(_read_input())) and at not in ends:  # as under cron
        return scripts.clean_text(" ".join(words))
    parts = (" ".join(words[:at]), piped, " ".join(words[at + 1 :]))
    return scripts.clean_text("\n\n".join(filter(None, parts)))


def _read_input() -> str:
    """A character takes four bytes at most, so what is cut off here is refused as too long."""
    data = sys.stdin.buffer.read(4 * scripts.MAX_TEXT + 8) if sys.stdin else b""
    is_utf16 = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))  # as PowerShell writes files
    return data.decode("utf-16" if is_utf16 else "utf-8", errors="replace")


def _stage(paths: Paths, typed: str) -> File:
    path = Path(os.path.expanduser(typed))  # noqa: PTH111 - it never raises
    try:
        if not stat.S_ISREG((status := path.stat()).st_mode):
            raise ConfigError(f"{path} is not a plain file. Save or pack it as one, and send that.")
        own = paths.store.parent.glob(f"{paths.store.name}*")
        if any(os.path.samestat(status, each.lstat()) for each in own):  # closing it would drop our locks
            raise ConfigError(f"{path} is claw's own store, which holds secrets. It is never sent.")
        with path.open("rb") as source:
            name = os.fsencode(path.name).decode(errors="replace")
            return stage_for_script(paths, source, name, status.st_size)
    except OSError as error:
        raise ConfigError(f"{path} cannot be read: {error.strerror}. Check the path after --file.") from None
    except FileRefused as refused:
        raise ClawError(scripts.why_refused(refused)) from None


def _wait_for(paths: Paths, store: Store, request_id: str, timeout: float) -> scripts.Outcome:
    """Raises `NoAnswer` if the task does not end in time. It is not taken back."""
    began = last_in_hand = time.monotonic()
    while True:
        outcome = scripts.outcome_of(store, request_id)
        if outcome is None:
            return scripts.Outcome("refused", "Its chat or its account may no longer be written to.")
        if outcome.state not in scripts.UNFINISHED:
            return outcome
        now, is_up = time.monotonic(), read_status(paths)["state"] in LIVE_STATES
        if is_up and outcome.state != "waiting":
            last_in_hand = now
        elif now - last_in_hand >= GIVE_UP_AFTER:
            cause = "claw does not take the prompt" if is_up else "claw is not running"
            fate = "The prompt still waits for it" if outcome.state == "waiting" else "The task was cut short"
            raise NoAnswer(CLAW_IS_DOWN, f"{cause}. {fate}. See `claw status`.")
        if now - began >= timeout:
            raise NoAnswer(TIMED_OUT, f"There is no answer yet. {_progress(outcome, is_up=is_up)}")
        time.sleep(LOOK_EVERY)


def _progress(outcome: scripts.Outcome, *, is_up: bool) -> str:
    if outcome.state == "waiting":
        return f"The task has not begun, and waits for claw{' to take it' if is_up else ', which is down'}."
    if not is_up:
        return "claw is not running, so the task was cut short."
    if outcome.state == "queued":
        return "The task waits for its turn, and will answer in the chat."
    return "The task goes on, and answers in the chat."


def _in_words(seconds: float) -> str:
    """Rounded down, in the largest unit that there are two of."""
    units = {"days": 86400, "hours": 3600, "minutes": 60}
    unit = next((name for name, size in units.items() if seconds >= 2 * size), None)
    return f"{int(seconds // units[unit]):,} {unit}" if unit else f"{seconds:g} second{'s' * (seconds != 1)}"


def _report(outcome: scripts.Outcome) -> None:
    if outcome.state != "answered":
        status, why = ENDINGS[outcome.state]
        raise NoAnswer(status, f"{why}\n{outcome.answer}" if outcome.answer else why)
    if outcome.answer is None:
        warn("The task was answered, but the answer is no longer kept. It is in the chat.")
    else:
        # As bytes, since cron's locale may have no UTF-8. An answer must not steer a terminal.
        shown = (each for each in outcome.answer if each >= " " or each in "\n\t")
        click.echo(("".join(shown) if sys.stdout.isatty() else outcome.answer).encode())
