"""Putting a prompt's voice notes into words.

This happens after the message has become a turn, so nothing that is said can be a command or an approval.
"""

from msgspec.structs import replace

from claw.chat.chat import Chat, Refused
from claw.chat.parsing import detect_language
from claw.chat.services import Services
from claw.chat.turn.files import PartlyRefused
from claw.chat.turn.prompt import Prompt
from claw.core.files import MAX_FILES, Attachment, FileRefused
from claw.texts import Say, paragraphs

# It comes first, so that an agent cannot take a transcript for one of its own commands either.
_LABEL = "[A voice note, transcribed by a machine, which may have misheard names and code.]"
_UNHEARD = "[A voice note that could not be transcribed.]"


class NotHeard(Refused):
    """A voice note gave no words, and the prompt has no others."""


async def transcribed(services: Services, chat: Chat, prompt: Prompt) -> Prompt:
    """The prompt with words in place of its voice notes. Raises `NotHeard` or `PartlyRefused`."""
    if not (notes := list(dict.fromkeys(prompt.voice_notes))):
        return prompt
    heard: dict[Attachment, str] = {}
    reasons = []
    for note in notes[:MAX_FILES]:
        try:
            heard[note] = await _hear(services, chat, prompt, note)
        except FileRefused as refusal:
            reasons.append(chat.explain_file(refusal))
    why = paragraphs(*dict.fromkeys(reasons))
    own_notes = [note for note in prompt.attachments if note.is_voice]
    if own_notes and not prompt.text.strip() and not any(note in heard for note in own_notes):
        raise NotHeard(why)
    if why and prompt.has_words and not prompt.skips_refused:
        raise PartlyRefused(why)
    if why and not prompt.skips_refused:  # it is only material for the next prompt
        chat.notify(prompt.event, why)

    def in_words(text: str, files: tuple[Attachment, ...]) -> dict[str, object]:
        said = (f"{_LABEL}\n{heard[file]}" if file in heard else _UNHEARD for file in files if file.is_voice)
        return {"text": paragraphs(text, *said), "attachments": tuple(f for f in files if not f.is_voice)}

    quote = prompt.quote
    return replace(
        prompt,
        **in_words(prompt.text, prompt.attachments),
        quote=quote and replace(quote, **in_words(quote.text, quote.attachments)),
        forwards=tuple(replace(each, **in_words(each.text, each.attachments)) for each in prompt.forwards),
    )


def without_labels(text: str) -> str:
    """A transcribed text as it was said."""
    return text.replace(f"{_LABEL}\n", "")


async def _hear(services: Services, chat: Chat, prompt: Prompt, note: Attachment) -> str:
    """Transcribe one note, and show the chat the words. Raises `FileRefused`."""

    def explain_wait() -> None:
        chat.notify(prompt.event, chat.text(Say.DOWNLOADING_MODEL), goes_stale=True)

    if not (words := note.transcript.strip()):
        [sound] = await services.files.fetch(chat.key.account, [note])
        try:
            words = await services.transcriber.transcribe(sound.path, chat.language, explain_wait)
        finally:
            services.files.discard([sound])

    def show() -> None:
        if note in prompt.attachments and (language := detect_language(words)):
            services.store.chats.set_language(chat.key, language)
        chat.notify(prompt.event, chat.text(Say.HEARD, text=words))

    services.store.save(chat.key, show)
    return words
