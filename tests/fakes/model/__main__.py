"""Serves the scripted model as a program."""

from __future__ import annotations

import argparse
import json
import shlex
import threading
from contextlib import suppress
from pathlib import Path

from tests.fakes.model.environments import claude_env, codex_env, opencode_env
from tests.fakes.model.script import Request
from tests.fakes.model.server import ModelMock


def main() -> None:
    parser = argparse.ArgumentParser(description="Serve a scripted model on loopback.")
    parser.add_argument("--port", type=int, default=0)
    parser.add_argument("--scratch", type=Path, help="write codex.env, claude.env, opencode.env")
    args = parser.parse_args()

    def log(request: Request) -> None:
        print(json.dumps({"api": request.api, "prompt": request.prompt}), flush=True)

    with ModelMock(log, args.port) as mock:
        if args.scratch:
            for name, env in {
                "codex": codex_env(args.scratch, mock.url),
                "claude": claude_env(args.scratch, mock.url),
                "opencode": opencode_env(args.scratch, mock.url),
            }.items():
                exports = "".join(f"export {k}={shlex.quote(v)}\n" for k, v in env.items())
                (args.scratch / f"{name}.env").write_text(exports, encoding="utf-8")
        print(mock.url, flush=True)
        with suppress(KeyboardInterrupt):
            threading.Event().wait()


if __name__ == "__main__":
    main()
