from hypothesis import given, settings
from hypothesis import strategies as st

from claw.links.feishu import frames
from claw.links.feishu.frames import DATA, Frame, Header, Joiner, read_frame


def piece(name, index, total, payload=b"x"):
    headers = [Header("message_id", name), Header("seq", str(index)), Header("sum", str(total))]
    return Frame(method=DATA, headers=headers, payload=payload)


def test_a_ping_has_its_zeros_written():
    assert frames.ping(1).hex() == "08001000180120002a0c0a0474797065120470696e67"


@given(st.binary(max_size=40))
def test_any_bytes_are_skipped_or_can_be_acknowledged(data):
    if frame := read_frame(data):
        assert read_frame(frames.ack(frame, taken=False, seconds=0)).payload == b'{"code":500}'


@settings(max_examples=40)
@given(
    st.lists(st.binary(max_size=5), min_size=2, max_size=6).flatmap(
        lambda p: st.permutations([*enumerate(p)])
    )
)
def test_pieces_join_in_any_order(numbered):
    joiner = Joiner()
    *early, last = [joiner.feed(piece("a", index, len(numbered), data), 0) for index, data in numbered]
    assert set(early) == {None}
    assert last == b"".join(data for _, data in sorted(numbered))


def test_repeated_foreign_misnumbered_and_late_pieces_complete_nothing():
    joiner = Joiner()
    for frame in piece("a", 0, 2), piece("a", 0, 2), piece("b", 1, 2), piece("a", 2, 2), piece("a", "x", 2):
        assert joiner.feed(frame, 0) is None
    assert joiner.feed(piece("a", 1, 2), frames.PIECES_LAST + 1) is None


def test_the_oldest_unjoined_event_makes_room():
    joiner, half = Joiner(), bytes(frames.MAX_EVENT_BYTES // 2)
    for name in "abc":
        joiner.feed(piece(name, 0, 2, half), 0)
    assert joiner.feed(piece("c", 1, 2), 0) == half + b"x"
    assert joiner.feed(piece("a", 1, 2), 0) is None
