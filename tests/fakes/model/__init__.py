"""A scripted loopback model for the real Codex, Claude Code and OpenCode binaries.

Standard library only. One port speaks four dialects:

    POST /v1/responses          OpenAI Responses (SSE)                  Codex
    POST /v1/messages           Anthropic Messages (SSE and plain)      Claude Code
    POST /v1/chat/completions   OpenAI Chat Completions (SSE and plain) OpenCode, Qwen, Kimi, Copilot
    POST /v1beta/models/...     Gemini (SSE and plain)                  Gemini CLI

The default script echoes the last user message, unless that holds a marker
(the last marker wins):

    [[say:TEXT]]            answer TEXT
    [[plan:TEXT]]           answer TEXT, in the tags that make it a plan to Codex
    [[stream:N:SECONDS]]    N tokens ("t0 ", "t1 ", ...), SECONDS apart
    [[hang]]                open the stream, then stay silent until the client leaves
    [[drop]]                send one token, then cut the connection
    [[http:STATUS]]         fail with that status (401, 429, 500, ...)
    [[shell:COMMAND]]       call the agent's shell tool, then answer "tool said: <output>"
    [[escalate:COMMAND]]    the same, asking Codex for approval to leave its sandbox
    [[tool:NAME JSON]]      call any tool with these arguments, then answer as above

Like a real model, it says `EXPLANATION` in the reply that calls a tool.

It also plays the seats and the host of a local roundtable. There, a marker in
the topic or an interjection steers the seats, and never the host.

OpenCode's call for a session's title is answered apart: no script sees it, and
it is not in `requests`. So are the calls that Qwen Code makes after each turn.

Pass `script=` for anything else; return None from it to get the default.

    with ModelMock() as mock:
        env = codex_env(scratch, mock.url)
        subprocess.run([codex, "exec", "--json", "-"], input=b"hi", env=env)
        assert mock.requests[-1].prompt == "hi"

The `*_env` helpers return a complete environment that inherits nothing. They
switch off the outbound features we know of; a private network namespace
around both mock and agent is what guarantees it.

As a program: `python -m tests.fakes.model [--port N] [--scratch DIR]`.
"""

from tests.fakes.model.environments import DUMMY_KEY, claude_env, codex_env, opencode_env
from tests.fakes.model.script import (
    EXPLANATION,
    MODEL,
    Call,
    Fail,
    Request,
    Say,
    Unstreamed,
    by_marker,
    codex_limit_headers,
    shell,
)
from tests.fakes.model.server import ModelMock

__all__ = [
    "DUMMY_KEY",
    "EXPLANATION",
    "MODEL",
    "Call",
    "Fail",
    "ModelMock",
    "Request",
    "Say",
    "Unstreamed",
    "by_marker",
    "claude_env",
    "codex_env",
    "codex_limit_headers",
    "opencode_env",
    "shell",
]
