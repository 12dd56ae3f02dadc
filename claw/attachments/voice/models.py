"""Where the local speech model is on disk.

A model is named by its id on the Hugging Face Hub, such as "openai/whisper-small", or by an absolute folder.
It runs on CTranslate2, so one in OpenAI's published form is converted once, and kept in claw's cache.
"""

import hashlib
from pathlib import Path

from platformdirs.unix import Unix

CONVERTED_WEIGHTS = "model.bin"
PUBLISHED_WEIGHTS = "model.safetensors"
# Without this file, faster-whisper would fetch another model's from the hub.
TOKENIZER = "tokenizer.json"
PUBLISHED_FILES = (PUBLISHED_WEIGHTS, "config.json", "generation_config.json", TOKENIZER)
CONVERTED_FILES = (CONVERTED_WEIGHTS, "config.json", TOKENIZER)


def cache_folder() -> Path:
    return Unix("claw").user_cache_path / "whisper"


def is_folder(model: str) -> bool:
    return Path(model).is_absolute()


def is_converted(folder: Path) -> bool:
    return all((folder / name).is_file() for name in CONVERTED_FILES)


def is_published(folder: Path) -> bool:
    return all((folder / name).is_file() for name in PUBLISHED_FILES)


def converted_folder(model: str) -> Path:
    """Where the model is once it is ready to run."""
    if not is_folder(model):
        return cache_folder() / model.replace("/", "--")
    if is_converted(folder := Path(model)) or not is_published(folder):
        return folder
    weights = (folder / PUBLISHED_WEIGHTS).stat()  # so that new weights in the folder are converted again
    version = hashlib.sha256(f"{folder}:{weights.st_size}:{weights.st_mtime_ns}".encode()).hexdigest()
    return cache_folder() / f"folder-{version[:16]}"


def needs_download(model: str) -> bool:
    return not is_folder(model) and not is_converted(converted_folder(model))
