from claw.workspace.sandboxed import telling_lines

NOISE = "".join(f"collecting item {number}\n" for number in range(200))


def test_the_faults_and_the_last_lines_are_shown():
    faults = "E       assert 8.5 == 29.8\ntests/test_basket.py:7: AssertionError\n"
    shown = telling_lines(f"{NOISE}{faults}{NOISE}{'=' * 30} 1 failed {'=' * 30}\n").splitlines()
    assert shown[:3] == [*faults.splitlines(), "…"] and shown[-1] == "==== 1 failed ====" and len(shown) == 7


def test_without_a_known_fault_the_end_is_shown():
    assert telling_lines(NOISE).splitlines()[1:] == NOISE.splitlines()[-18:]
