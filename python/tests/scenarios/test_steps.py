"""Steps find what a person would mean, get past what is in the way, and say why when they cannot."""

import re

from experiments.scenarios.__main__ import run as run_disturbed
from support.apps.checkout import Checkout
from support.scenarios import check, verdicts
from support.shell import Shell

ROWS = """<ul>
  <li><b>Item 1</b> <div><i>$5</i> <button onclick="said('one')">Edit</button></div>
  <li><b>Item 10</b> <div><i>$5</i> <button onclick="said('ten')">Edit</button></div>
  <li><b>Item 2</b> <div><i>sold out</i></div>
</ul><p id=out></p><script>const said = (text) => out.append(text + '!')</script>"""


def popup(buttons: str) -> str:
    style = "position: fixed; inset: 0; background: #eee"
    return f"<div role=dialog id=layer style='{style}' hidden>Hello {buttons}</div>"


def test_each_kind_of_step_does_what_it_says(shell: Shell, checkout: Checkout) -> None:
    checkout.html = (
        ROWS
        + """<label>数量 <input onkeydown="event.key == 'Enter' && said(this.value)"></label>
        <label>Size <select onchange="said(this.value)"><option>Small<option>Large</select></label>
        <button onclick="list.hidden = false">Colour</button>
        <div id=list role=listbox hidden><div role=option onclick="said('red')">Red</div></div>
        <button onmouseenter="said('hovered')">Tip</button>
        <button onclick="toast.append('Saved'); setTimeout(() => toast.replaceChildren(), 300)">Save</button>
        <p id=toast role=status></p><a href="/bye">Log out</a>"""
    )
    scenario = """
        variables: {count: 007}
        steps:
          - click: {name: Edit, near: Item 1}
          - click: {name: Edit, nth: 2}
          - type: {into: 数量, text: "${count}"}
          - press: {key: enter, in: 数量}
          - select: {from: size, option: large}
          - select: {from: Colour, option: Red}
          - hover: Tip
          - click: Save
          - see: saved
          - not_see: Error
          - wait: 10ms
          - capture: {said: "#out", typed: {field: 数量}}
          - open: /next?said=${said}
          - click: Log out
    """
    report = check(shell, checkout.url, scenario)
    assert (report["exit"], report["scenarios"][0]["page_only"]) == (0, True), report["stdout"]
    assert "(page only)" in report["stdout"]
    captured = {piece["name"]: piece["fields"]["value"] for piece in report["evidence"]}
    assert (captured["said"], captured["typed"]) == (["one!ten!007!Large!red!hovered!"], ["007"])
    paths = [path for path in checkout.paths if "favicon" not in path]
    assert paths[1:] == ["/next?said=one%21ten%21007%21Large%21red%21hovered%21", "/bye"]


def test_a_step_that_cannot_be_done_says_what_was_there(shell: Shell, checkout: Checkout) -> None:
    checkout.html = ROWS + "<button disabled>Send</button><a href='http://127.0.0.1:1/'>Away</a>"
    cases = {
        "click: Edit": r'"Edit" could mean any of button "Edit" near .*, button "Edit" near',
        "click: {name: Edit, near: Item 2}": 'none of these is near "Item 2"',
        "click: Edti": 'nothing is named "Edti"; the nearest are button "Edit"',
        "click: Send": 'button "Send" is disabled',
        "click: Away": "leads out of scope",
        "open: http://127.0.0.1:1/": "out of scope",
        "see: Item 3": 'does not show "Item 3"',
        "not_see: Item 2": 'shows "Item 2"',
        "capture: {a: '#none'}": "does not show #none",
    }
    report = check(shell, checkout.url, *(f"timeout: 200ms\nsteps:\n- {step}\n- see: Item" for step in cases))
    assert (report["exit"], set(verdicts(report))) == (1, {"failed"})
    for message, scenario in zip(cases.values(), report["scenarios"], strict=True):
        assert re.search(message, scenario["message"])
        assert [step["state"] for step in scenario["steps"]] == ["failed", "not_reached"]
        page = report["pieces"][scenario["evidence"][-1]]
        assert "sold out" in page["raw"]
        assert (report["out"] / page["picture"]).read_bytes().startswith(b"\x89PNG")


def test_a_flow_gets_through_banners_delays_and_a_shuffled_layout(shell: Shell) -> None:
    assert run_disturbed("domgym", 3, False, shell.folder)[0] is None


def test_a_slow_submit_is_awaited_and_no_dialog_makes_it_go_twice(shell: Shell, checkout: Checkout) -> None:
    send = "fetch('/pay?slow=3.5', {method: 'POST'}).then(() => layer.hidden = false)"
    again = "".join(f'<button onclick="{send}">{name}</button>' for name in ["Try again", "Continue", "Yes"])
    checkout.html = f'<button onclick="{send}">Pay</button><a href=/next>Next</a>{popup(again)}'
    report = check(shell, checkout.url, "steps: [{click: Pay}, {click: Next, timeout: 6s}]")
    assert 'link "Next" is covered by "Hello' in report["scenarios"][0]["message"]
    assert checkout.posts() == 1


def test_a_popups_button_is_not_taken_for_the_pages(shell: Shell, checkout: Checkout) -> None:
    buttons = "<button>Continue</button><button onclick='layer.remove()'>No thanks</button>"
    checkout.html = f"""<button onclick="this.after('Went on')">Continue</button>{popup(buttons)}
        <script>layer.hidden = false</script>"""
    (scenario,) = check(shell, checkout.url, "steps: [{click: Continue}, {see: Went on}]")["scenarios"]
    assert (scenario["verdict"], scenario["steps"][0]["cleared"]) == ("passed", ['click button "No thanks"'])


def test_a_popup_is_closed_however_often_it_comes_back(shell: Shell, checkout: Checkout) -> None:
    close = "<button onclick='layer.hidden = ++closes % 2 == 0'>Not now</button><script>closes = 0</script>"
    checkout.html = f"<button onclick='layer.hidden = false'>More</button>{popup(close)}"
    (scenario,) = check(shell, checkout.url, "steps:" + "\n- click: More" * 5)["scenarios"]
    assert [len(step["cleared"]) for step in scenario["steps"]] == [0, 2, 2, 2, 2]


def test_a_cached_control_is_trusted_only_while_it_is_the_same(shell: Shell, checkout: Checkout) -> None:
    def lookup(html: str) -> tuple[str, str]:
        checkout.html = html
        (scenario,) = check(shell, checkout.url, "timeout: 1s\nsteps: [{click: Save}, {see: Hello}]")[
            "scenarios"
        ]
        return scenario["steps"][0]["lookup"], scenario["verdict"]

    button = "<button>Save all</button><p>Hello</p>"
    assert lookup(button) == ("first", "passed")
    assert lookup(button) == ("cached", "passed")
    assert lookup(button.replace("Hello", "Bye")) == ("cached", "failed")
    assert lookup(f"<h1>News</h1>{button}") == ("found_again", "passed")
    assert lookup(f"<h1>News</h1>{button}<button>Save one</button>") == (None, "failed")


def test_a_field_answers_to_its_name_its_id_and_its_table_headers(shell: Shell, checkout: Checkout) -> None:
    options = "<option>a<option>b<option>c<option>d</select>"
    checkout.html = f"""<form oninput="out.append(event.target.name + event.target.value + ' ')">
        <table><tr><th>Priority:<td><select name=p id=level>{options}
          <th>State<td><select name=s>{options}</table>
        <table><tr><th>Item<th>Size<th>Gift
          <tr><td>Mug<td><select name=m>{options}<td><input name=g type=checkbox>
          <tr><td>Cap<td><select name=c>{options}<td><input name=wrap type=checkbox></table></form>
        <button onclick="out.append('small')">1.10 a</button><button>1.10 A</button><p id=out></p>"""
    scenario = """
        steps:
          - select: {from: Priority, option: b}
          - select: {from: level, option: c}
          - select: {from: s, option: d}
          - select: {from: {name: Size, near: Cap}, option: b}
          - click: wrap
          - click: 1.10 a
          - see: pb pc sd cb wrapon small
    """
    report = check(shell, checkout.url, scenario)
    assert verdicts(report) == ["passed"], report["stdout"]
