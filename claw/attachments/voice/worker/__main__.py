"""The speech worker's program. It answers the requests of `claw.attachments.voice.wire` until its input ends.

An unexpected error ends the process, and claw starts another for the next note.
"""

import os
import sys
from collections.abc import Callable
from pathlib import Path

import msgspec

from claw.attachments.voice import models, wire
from claw.attachments.voice.wire import Problem, WorkerError


def _answer(request: wire.Request, report: Callable[[wire.Report], None]) -> wire.Done:
    # Imported here, so that a missing extra is a failure to report.
    from claw.attachments.voice.worker import decoding

    if isinstance(request, wire.Convert):
        decoding.write_wav(decoding.decode(Path(request.path)), Path(request.target))
        return wire.Done()

    from claw.attachments.voice.worker import recognition

    sound = decoding.decode(Path(request.path))
    if not (passages := recognition.find_speech(sound)):  # before the model, which silence need not wait for
        return wire.Done()
    report(wire.Loading(downloads=models.needs_download(request.model)))
    recognizer = recognition.load(request.model)
    report(wire.Listening(decoding.seconds_of(sound)))
    return wire.Done(recognizer.transcribe(passages, request.language))


def main() -> None:
    reports = os.fdopen(os.dup(sys.stdout.fileno()), "wb")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())  # what a library prints must not look like a report

    def report(message: wire.Report) -> None:
        reports.write(msgspec.json.encode(message) + b"\n")
        reports.flush()

    requests = msgspec.json.Decoder(wire.Request)
    for line in sys.stdin.buffer:
        try:
            report(_answer(requests.decode(line), report))
        except WorkerError as error:
            report(wire.Failed(error.problem))
        except ModuleNotFoundError:
            report(wire.Failed(Problem.NOT_INSTALLED))
        except ImportError:
            report(wire.Failed(Problem.BROKEN_INSTALL))


if __name__ == "__main__":
    main()
