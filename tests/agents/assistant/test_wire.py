import msgspec
import pytest

from claw.agents.assistant.wire import Chunk, Completion


def part(arguments, name=None, **fields):
    return {"function": {"name": name, "arguments": arguments}, **fields}


@pytest.mark.parametrize(
    "parts",
    [
        [part("{", "f", id="a", index=0), part("{}", "g", id="b", index=1), part("}", index=0)],
        [part("{", "f", id="a"), part("}"), part("{}", "g", id="b")],
    ],
    ids=["interleaved", "unnumbered"],
)
def test_calls_are_put_together_from_their_parts(parts):
    reply = Completion()
    for one in parts:
        reply.take(msgspec.convert({"choices": [{"delta": {"tool_calls": [one]}}]}, Chunk))
    assert [(call.id, call.name, call.arguments) for call in reply.calls] == [
        ("a", "f", "{}"),
        ("b", "g", "{}"),
    ]
    assert not reply.finished
