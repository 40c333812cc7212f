"""Chromium with a window of its own stands in for Electron, whose binary is in no package registry."""

import shutil

import domgym
from support.actions import act

BROWSER = shutil.which("chromium") or shutil.which("google-chrome")
PAGE = """<title>Counter</title><p id=count></p><a href=about.html>About</a>
<button onclick="localStorage.count = +(localStorage.count ?? 0) + 1; show()">Add</button>
<button onclick="window.close()">Quit</button>
<script>const show = () => count.textContent = `Count ${localStorage.count ?? 0}`; show()</script>"""
ABOUT = '<title>About</title><button onclick="licence.text">Licence</button><a href="index.html">Home</a>'


def write_app(folder):
    (folder / "index.html").write_text(PAGE)
    (folder / "about.html").write_text(ABOUT)
    return ["--no-first-run", "--user-data-dir=/tmp/profile", f"--app={(folder / 'index.html').as_uri()}"]


def test_each_episode_is_a_new_start_and_quitting_ends_it(shell, monkeypatch):
    monkeypatch.chdir(shell.folder)
    with domgym.ExploreEnv(electron=[BROWSER, *write_app(shell.folder)]) as env:
        env.reset(seed=1)
        act(env, 'click button "Add"')
        act(env, "reload")
        assert "Count 1" in env.view()["page"]["text"]
        assert env.totals()["functions"] > 0
        env.reset()
        assert "Count 0" in env.view()["page"]["text"]
        _, _, terminated, _, info = act(env, 'click button "Quit"')
        assert (terminated, info["signals"]) == (True, ())


def test_a_hunt_confirms_an_exception(shell):
    flags = [f"--electron={BROWSER}", "--out=run", "--seed=1", "--steps=12", "--", *write_app(shell.folder)]
    run = shell.run("explore", *flags)
    assert run.returncode == 1, run.stderr
    [finding] = shell.report()["findings"]
    assert (finding["message"], finding["confirmed"]) == ("ReferenceError: licence is not defined", True)
