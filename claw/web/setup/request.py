"""One request of Settings: its language, its refusals, its confirmation, and its edit of the config file."""

import hashlib
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import TypeVar

from starlette.requests import Request

from claw.config.changes import FileGone, UnvouchedChange
from claw.config.dotted import Document, Setting
from claw.config.editing import Edit
from claw.config.errors import reason_of
from claw.config.file import normalized_key, read_config
from claw.config.load import problems_in
from claw.config.reader import Problem
from claw.config.values import InvalidValue
from claw.core.errors import ClawError, ConfigError
from claw.links.kinds import CHANNEL_KINDS
from claw.texts import Phrase
from claw.texts.config_files import ConfigFileTexts
from claw.web.context import DetailedError, context_of, language_of
from claw.web.setup import texts

MAX_BODY = 64 * 1024  # bytes of a form
PERSON_WAIT = 12.0  # seconds that one request waits for a person's scan or approval
MAX_FAULTS_TOLD = 10

_Value = TypeVar("_Value")


class SetupRequest:
    """What every route of projects, accounts and pairing works with.

    A refusal's `detail` is in the page's language. It may name the `field` to correct, and have `more`: the
    words of a service or of the config reader, which may be English.
    """

    def __init__(self, request: Request) -> None:
        self.context = context_of(request)
        self.language = language_of(request)
        self._confirmed = request.query_params.get("confirmed")
        if (config := self.context.setup.config) is None:
            raise self.refusal(501, texts.NO_CONFIG_FILE)
        self.config = config

    def say(self, phrase: Phrase, **values: object) -> str:
        return phrase.text(self.language, **values)

    def pick(self, english: str, chinese: str) -> str:
        """For a text that has no placeholders, and may lack its translation."""
        return chinese if chinese and self.language == "zh" else english

    def refusal(
        self, status: int, phrase: Phrase, *, field: str = "", more: str = "", **values: object
    ) -> DetailedError:
        return DetailedError(status, self.say(phrase, **values), field=field or None, more=more or None)

    def parsed(self, field: str, parse: Callable[[object], _Value], typed: object) -> _Value:
        try:
            return parse(typed)
        except InvalidValue as error:
            problem = self.pick(str(error), error.chinese)
            raise self.refusal(400, texts.FIELD_FAULT, field=field, problem=problem) from None

    def refuse_other_fields(self, given: Collection[str], known: Collection[str]) -> None:
        """If a misspelt field were ignored, a limit that the caller meant to set would be missing."""
        if any(name not in known for name in given):
            raise self.refusal(400, texts.NO_SUCH_FIELD, fields=", ".join(known))

    def refuse_if_overridden(self, setting: Setting, field: str = "") -> None:
        if variable := setting.variable_in(self.config.environ):
            raise self.refusal(409, texts.OVERRIDDEN, field=field, variable=variable)

    def confirm(self, consequences: Sequence[str]) -> None:
        """Refuse, unless the request carries the token of exactly these consequences.

        The page shows them, and repeats the request with the token. If they have changed by then, it asks
        again.
        """
        token = hashlib.sha256("\n".join(consequences).encode(errors="replace")).hexdigest()[:32]
        if consequences and token != self._confirmed:
            raise DetailedError(409, "\n".join(consequences), confirm=token)

    async def read_file(self) -> Document:
        """The file's content, for a request that must ask a service before it saves.

        It is an edit that changes nothing, so a file that cannot be saved is refused this early.
        """
        return await self.save(lambda unchanged: unchanged)

    async def save(self, edit: Edit) -> Document:
        """Make the edit under the file's lock, and wait until it applies. It runs in a thread."""
        try:
            async with self.context.saving_settings:
                edited = await self.config.edit(edit)
        except UnvouchedChange:
            raise self.refusal(409, texts.FILE_WAITS) from None
        except FileGone:
            raise self.refusal(409, ConfigFileTexts.GONE, path=self.context.settings.paths.config) from None
        except ClawError as error:
            raise self.refusal(409, texts.NOT_SAVED, more=reason_of(error, self.language)) from None
        if edited.has_changed:
            self.context.transcript.pages.broadcast("settings")
        return edited.after

    def refuse_unless_applied(self) -> None:
        """After a save that lets people in or out, which must not seem to have worked if it has not."""
        if self.config.file_problems:
            raise self.refusal(409, texts.SAVED_NOT_APPLIED)

    def faults(self, document: Document) -> list[Problem]:
        """It reads the disk."""
        return problems_in(document, self.config.environ, CHANNEL_KINDS)

    def fault_text(self, fault: Problem) -> str:
        if fault.chinese:
            return self.say(texts.FAULT, label=fault.label, problem=self.pick(fault.text, fault.chinese))
        return texts.FAULT.text("en", label=fault.label, problem=fault.text)

    def refuse_new_faults(self, before: Document, after: Document, fields: Mapping[str, Setting]) -> None:
        """Point at the form's field if the fault is in one, or else name the setting. It reads the disk."""
        old = {fault.label for fault in self.faults(before)}
        by_label = {normalized_key(setting.name): field for field, setting in fields.items()}
        for fault in self.faults(after):
            if fault.label in old:
                continue
            if field := by_label.get(normalized_key(fault.label)):
                problem = self.pick(fault.text, fault.chinese)
                raise self.refusal(400, texts.FIELD_FAULT, field=field, problem=problem)
            raise DetailedError(400, self.fault_text(fault))

    def examine_file(self) -> tuple[Document | None, dict[str, str] | None]:
        """The file's content if it can be read, and a notice if it is not in force. It reads the disk."""
        path = self.context.settings.paths.config
        try:
            document = read_config(path)
        except ConfigError as error:
            return None, {"text": self.say(texts.FILE_BROKEN), "more": reason_of(error, self.language)}
        if faults := [*map(self.fault_text, self.faults(document))] or self.config.file_problems:
            more = "\n".join(faults[:MAX_FAULTS_TOLD])
            return document or None, {"text": self.say(texts.FILE_BROKEN), "more": more}
        return document, {"text": self.say(texts.FILE_WAITS)} if self.config.is_waiting else None
