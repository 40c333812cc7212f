"""Hunts in desktop apps: the same search, experiments, shrinking and reports as on the web."""

import pytest


def hunt(shell, flags, steps):
    return shell.run("explore", *flags, "--out=run", "--seed=1", f"--steps={steps}")


@pytest.mark.long
def test_a_crash_behind_a_menu_a_dialog_and_a_form_is_shrunk_and_replayed(shell, flags):
    assert hunt(shell, [*flags("gtk", "crash", "--token=tulip-9"), "--no-experiments"], 40).returncode == 1
    [finding] = shell.report()["findings"]
    assert (finding["message"], finding["confirmed"]) == ("the app crashed with SIGSEGV", True)
    targets = [step["target"]["name"] for step in finding["steps"]]
    assert (targets[:2], sorted(targets[2:4]), targets[4:]) == (
        ["File", "New contact"],
        ["City", "Name"],
        ["Save"],
    )
    assert "saving the contact" in (shell.folder / "run" / "report.json").read_text()
    assert not (shell.folder / "run" / "tests").exists()
    assert not [
        file for file in shell.folder.rglob("*") if file.is_file() and b"tulip-9" in file.read_bytes()
    ]

    assert "does not hold the secret in `desktop`" in shell.run("replay", "run").stderr
    assert shell.run("replay", "run", *flags("gtk", "crash")).stdout.startswith("still there")
    assert shell.run("replay", "run", *flags("gtk")).stdout.startswith("fixed")


@pytest.mark.long
def test_a_lost_write_shows_after_a_restart(shell, flags):
    assert hunt(shell, flags("qt", "lost-write"), 40).returncode == 1
    [finding] = shell.report()["findings"]
    assert (finding["kind"], finding["steps"][-1]["verb"]) == ("lost-write", "reload")
    assert shell.run("replay", "run").stdout.startswith("still there")


@pytest.mark.parametrize("toolkit", ["gtk", "qt"])
def test_the_healthy_twin_has_no_finding(shell, flags, toolkit):
    assert hunt(shell, flags(toolkit), 60).returncode == 0
    assert shell.report()["findings"] == []
    assert any(step["record"]["description"] == 'click button "Save"' for step in shell.steps())
