"""The test plays systemd: it runs the unit's command with nothing but the unit's environment."""

import subprocess

import trio

from tests.e2e.harness import Run
from tests.fakes.systemd import FakeSystemd, launch_of


async def test_the_units_command_reports_to_systemd_answers_and_stops_for_good(world, tmp_path):
    node = world.node()
    node.env["PATH"] = f"{FakeSystemd(tmp_path / 'bin').folder}:{node.env['PATH']}"
    assert (await node.cli("service", "install")).status == 0
    [unit] = node.home.glob(".config/systemd/user/*")
    command, folder, environ = launch_of(unit)
    assert environ["CLAW_SERVER_URL"] == world.im.server_url
    (node.workspace / "click.py").write_text("raise SystemExit('imported from the workspace')")
    environ |= {"NOTIFY_SOCKET": str(tmp_path / "s"), "WATCHDOG_USEC": "600000"}

    async def launch():
        streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        return Run(world, await trio.lowlevel.open_process(command, cwd=folder, env=environ, **streams))

    heard = []

    async def listen():
        with trio.socket.socket(trio.socket.AF_UNIX, trio.socket.SOCK_DGRAM) as systemd:
            await systemd.bind(environ["NOTIFY_SOCKET"])
            while True:
                heard.append(await systemd.recv(99))
                world.wake()

    world.nursery.start_soon(listen)
    node.service = await launch()
    await node.until(lambda: b"READY=1" in heard and heard.count(b"WATCHDOG=1") > 1, "readiness and beats")
    await node.until(lambda: node.id in world.im.links, "claw to connect")
    assert await node.chat().ask("hi") == "echo: hi"
    assert (await node.cli("stop")).status == 0
    assert await node.service.wait() == 0  # which `Restart=on-failure` leaves alone
    assert b"STOPPING=1" in heard

    node.configure(lang="klingon")
    prevented = unit.read_text().partition("RestartPreventExitStatus=")[2].splitlines()[0].split()
    assert str(await (await launch()).wait()) in prevented
