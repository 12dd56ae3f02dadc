"""Why a voice note was not transcribed, before the chat's language is chosen for saying so."""

from claw.core.files import FileRefused, Refusal
from claw.texts import Language, Phrase


class VoiceError(Exception):
    """A failure whose cause is one of the phrases in `claw.texts.voice.VoiceCauses`."""

    def __init__(
        self, cause: Phrase, refusal: Refusal = Refusal.TRANSCRIPTION_FAILED, **values: object
    ) -> None:
        super().__init__(refusal)
        self.cause = cause
        self.refusal = refusal
        self.values = values

    def refused(self, language: Language) -> FileRefused:
        return FileRefused(self.refusal, detail=self.cause.text(language, **self.values))
