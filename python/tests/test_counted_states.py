"""A hunt counts and shows the states that were new, and no mixes of them."""

from commanding import App, Shell


def test_mixes_of_open_folds_are_no_states_of_a_report(shell: Shell, app: App) -> None:
    topics = ["orders", "returns", "shipping", "payment"]
    app.html = "".join(f"<details><summary>{name}</summary>About {name}.</details>" for name in topics)
    assert shell.explore(app.url, steps=40).returncode == 0
    report = shell.report()
    shown = {state["id"] for state in report["graph"]["states"]}
    assert report["states"] == len(shown) == 5
    assert {step["state"] for step in shell.steps()} <= shown
    assert {edge[end] for edge in report["graph"]["edges"] for end in ("from", "to")} == shown
