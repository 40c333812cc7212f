"""What a desktop app can reach, and what is left of it afterwards."""

import shutil
import socket
import subprocess
from pathlib import Path

import domgym
from support.processes import assert_ended, descendants
from support.shell import assert_refused


def test_an_app_reaches_neither_the_home_folder_nor_a_server(shell, monkeypatch):
    home, project, socket_file = (
        shell.folder / "home",
        shell.folder / "home" / "project",
        shell.folder / "bus",
    )
    project.mkdir(parents=True)
    (home / "diary").write_text("private")
    shutil.copy(Path(__file__).parent / "apps" / "reach_out.py", project)
    monkeypatch.chdir(project)
    monkeypatch.setenv("HOME", str(home))
    monkeypatch.setenv("SHOP_TOKEN", "tulip")
    monkeypatch.delenv("DISPLAY", raising=False)
    with socket.create_server(("127.0.0.1", 0)) as server, socket.socket(socket.AF_UNIX) as bus:
        bus.bind(str(socket_file))
        bus.listen()
        command = [
            "/usr/bin/python3",
            "reach_out.py",
            str(home),
            str(server.getsockname()[1]),
            str(socket_file),
        ]
        with domgym.ExploreEnv(desktop=command) as env:
            env.reset()
            outcomes = dict(word.split(":") for word in env.view()["page"]["text"].split())
        assert sorted(file.name for file in home.rglob("*")) == ["diary", "project", "reach_out.py"]
        unconfined = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    # Outside the sandbox every try succeeds. Inside it, the home's path leads to an empty folder in memory.
    assert unconfined.count(":done") == len(outcomes) == 7
    assert {name for name, outcome in outcomes.items() if outcome == "done"} <= {"own-home", "write-home"}
    assert outcomes["own-home"] == "done"


def test_nothing_outlives_a_kill(shell, flags):
    process = shell.start("explore", *flags("gtk"), "--out=run", "--time=10m")
    shell.await_steps(1)
    while not descendants(process.pid, "Xvfb") & (started := descendants(process.pid)):
        pass
    process.kill()
    process.communicate()
    assert_ended(started)
    assert [file.name for file in shell.folder.iterdir()] == ["run"]


def test_without_a_sandbox_it_refuses_to_run_and_doctor_says_what_is_missing(shell):
    tools = shell.folder / "bin"
    tools.mkdir()
    for name in ["true", "Xvfb", "dbus-daemon"]:
        (tools / name).symlink_to(shutil.which(name))
    assert_refused(shell.run("explore", "--desktop=true", PATH=str(tools)), 3, "missing: bubblewrap")
    (shell.folder / "domgym.yaml").write_text("desktop: 'true'")
    doctor = shell.run("doctor", PATH=str(tools))
    assert (doctor.returncode, "apt install bubblewrap" in doctor.stdout) == (3, True)

    (tools / "bwrap").write_text("#!/bin/sh\necho 'bwrap: no namespaces' >&2; exit 1")
    (tools / "bwrap").chmod(0o755)
    assert_refused(shell.run("explore", PATH=str(tools)), 3, "was not started", "no namespaces")
