"""A plain command's status, input and output."""

import pytest
import trio

from claw.system.sandbox.command import run_command


@pytest.mark.parametrize("level", ["edit", "develop", "full"])
@pytest.mark.parametrize(("ending", "status"), [("exit 7", 7), ("kill -TERM $$", -15)])
async def test_its_status_and_both_streams_come_back(machine, level, ending, status):
    outcome = await machine.sh(f"echo out; echo err >&2; cat; sleep 600 & {ending}", level=level)
    assert outcome[:3] == (status, "out\n", "err\n")


async def test_it_gets_its_variables_as_they_are_but_none_of_claws(machine):
    machine.environ |= {"CLAW_TOKEN": "hush", "ODD": "a=b\n项"}
    outcome = await machine.sh('echo "$CLAW_TOKEN$LC_CTYPE$ODD"', level="edit")
    assert outcome.output == "a=b\n项\n"


@pytest.mark.parametrize(("script", "said"), [("wc -c", b"3000000"), ("head -c 1", b"x")])
async def test_it_may_read_all_of_a_large_input_or_only_some(machine, script, said):
    chunks, output = [b"", *[b"x" * 100_000] * 30], bytearray()

    async def read_input():
        await trio.lowlevel.checkpoint()
        return chunks.pop()

    start = (machine.policy("edit"), ["/bin/sh", "-c", script], machine.environ, machine.project)
    assert await run_command(*start, output.extend, print, read_input=read_input) == 0
    assert output.strip() == said
