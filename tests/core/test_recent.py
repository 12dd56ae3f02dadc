from claw.core.recent import Recent


def test_the_entry_that_was_set_longest_ago_is_forgotten():
    recent = Recent(2)
    for key in "abac":
        recent[key] = key.upper()
    assert list(recent.items()) == [("a", "A"), ("c", "C")]
