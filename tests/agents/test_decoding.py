import msgspec
import pytest

from claw.agents.decoding import decode


class Usage(msgspec.Struct):
    tokens: int = 0


class Result(msgspec.Struct):
    answer: str
    usage: Usage | None = None
    paths: list[str] = []


@pytest.mark.parametrize(
    ("flaw", "usage"),
    [('"usage":{"tokens":1.5}', Usage()), ('"usage":"many"', None), ('"paths":["a",2]', None)],
)
def test_a_field_of_the_wrong_type_is_left_out(flaw, usage):
    assert decode(f'{{{flaw},"answer":"yes"}}'.encode(), Result) == Result("yes", usage)


@pytest.mark.parametrize("message", [b'{"answer":7}', b"{}", b"[]", b'{"answer":"y', b"banner"])
def test_a_message_without_what_it_must_have_is_refused(message):
    with pytest.raises(msgspec.DecodeError):
        decode(message, Result)
