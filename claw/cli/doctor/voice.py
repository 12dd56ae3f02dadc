"""The check of how voice notes are transcribed. It loads no model and calls no service."""

from pathlib import Path

from claw.attachments.voice import models
from claw.attachments.voice.install import install_command, is_installed
from claw.cli.doctor.findings import Finding, Installation, Skipped, failure, ok, warning
from claw.config.settings import TranscriptionSettings


async def check_voice(installation: Installation) -> list[Finding]:
    settings = installation.settings.transcription
    if settings.base_url:
        return [ok(f"Voice notes go to the service in `transcription`, with the model {settings.model}.")]
    if settings.folder and not _holds_model(settings.folder):
        files = ", ".join(models.PUBLISHED_FILES)
        return [failure(f"{settings.folder} holds no Whisper model. Put these files of one in it: {files}.")]
    if not is_installed():
        if settings != TranscriptionSettings():
            return [warning(f"`transcription` names a model that nothing can run. Run: {install_command()}")]
        raise Skipped(
            f"Voice notes are not set up. Name a service in `transcription`, or run: {install_command()}"
        )
    ready = f"Voice notes are transcribed on this machine, with {settings.local_model}."
    if models.needs_download(settings.local_model):
        ready += " The first note downloads it. Where Hugging Face is blocked, set HF_ENDPOINT to a mirror."
    return [ok(ready)]


def _holds_model(folder: Path) -> bool:
    return models.is_converted(folder) or models.is_published(folder)
