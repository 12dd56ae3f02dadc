"""The helpers for looking at processes answer for one that lives, is a zombie, or has gone."""

import os
import subprocess

from tests.processes import ask, children, children_with, is_alive, kill, with_pid, working_in


def test_a_process_that_has_ended_raises_nothing_and_is_found_nowhere(tmp_path):
    def is_found():
        searches = children(), children_with("MARK", tmp_path), working_in(tmp_path)
        return [is_alive(child.pid), is_alive(process), *(process in found for found in searches)]

    env = {"MARK": str(tmp_path), "PATH": os.defpath}
    with subprocess.Popen(
        ["cat"], cwd=tmp_path, env=env, stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as child:
        os.write(child.stdin.fileno(), b"x")
        assert child.stdout.read(1) == b"x"
        process = with_pid(child.pid)
        assert all(is_found()) and ask(process, "cmdline") == ["cat"]
        kill([process])
        assert child.stdout.read() == b""
        if hasattr(os, "waitid"):
            os.waitid(os.P_PID, child.pid, os.WEXITED | os.WNOWAIT)  # which leaves a zombie
            assert not any(is_found())
    assert not any(is_found())
    assert (ask(process, "cmdline", []), children(process), children(None)) == ([], [], [])
    kill([process, None])
