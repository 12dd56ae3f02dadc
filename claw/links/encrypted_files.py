"""For a service that keeps files encrypted with AES. They pass a piece at a time, so none holds up the loop.

`cryptography` is imported only when a file needs it, to keep an idle claw small.
"""

import hashlib
from collections.abc import AsyncGenerator, AsyncIterator, Callable
from typing import IO, Any, NamedTuple

import trio

from claw.core.errors import ClawError

CHUNK = 256 * 1024  # bytes


class AesKey(NamedTuple):
    """A file's key, and the way in which its service uses AES."""

    secret: bytes
    iv: bytes | None = None  # for CBC mode; without one, it is ECB
    padded_to: int = 16  # bytes, as PKCS#7 does it


async def decrypted(chunks: AsyncIterator[bytes], read_key: Callable[[], AesKey]) -> AsyncGenerator[bytes]:
    """Raises `ClawError` for a damaged file, and if `read_key` raises `ValueError`."""
    try:
        cipher, padding = _cipher_and_padding(read_key())
        decryptor, unpadder = cipher.decryptor(), padding.unpadder()
        async for chunk in chunks:
            yield unpadder.update(decryptor.update(chunk))
        yield unpadder.update(decryptor.finalize()) + unpadder.finalize()
    except ValueError:
        raise ClawError("it could not be decrypted; send it again") from None


async def encrypted(content: IO[bytes], key: AesKey) -> AsyncGenerator[bytes]:
    """The rest of an open file."""
    cipher, padding = _cipher_and_padding(key)
    encryptor, padder = cipher.encryptor(), padding.padder()
    while piece := await trio.to_thread.run_sync(content.read, CHUNK):
        yield encryptor.update(padder.update(piece))
    yield encryptor.update(padder.finalize()) + encryptor.finalize()


def size_and_md5(content: IO[bytes]) -> tuple[int, str]:
    """Of a whole open file, which is left at its start. It blocks."""
    size, digest = 0, hashlib.md5(usedforsecurity=False)
    content.seek(0)
    while piece := content.read(CHUNK):
        size += len(piece)
        digest.update(piece)
    content.seek(0)
    return size, digest.hexdigest()


def _cipher_and_padding(key: AesKey) -> tuple[Any, Any]:
    from cryptography.hazmat.primitives import ciphers, padding

    mode = ciphers.modes.ECB() if key.iv is None else ciphers.modes.CBC(key.iv)
    return ciphers.Cipher(ciphers.algorithms.AES(key.secret), mode), padding.PKCS7(key.padded_to * 8)
