"""The generated record-keeping apps, as far as HTTP shows them."""

import html
import json
import re
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any
from urllib.error import HTTPError
from urllib.parse import urlencode
from urllib.request import HTTPCookieProcessor, ProxyHandler, Request, build_opener

import pytest

from domgym import generator
from domgym.errors import UsageError
from domgym.generator.__main__ import main

TYPED = {
    "title": "Zoë & <b>Sons</b> of the long valley",
    "text": "K-1",
    "amount": "12.34",
    "email": "zoe@example.com",
}


class User:
    """Someone with cookies, who uses an app's first kind of record."""

    def __init__(self, app: generator.App, url: str) -> None:
        self.app, self.url, self.resource = app, url.rstrip("/"), app.resources[0]
        self.path = f"/api{self.resource.path}" if app.style == "single-page" else self.resource.path
        self.values = {field.name: TYPED.get(field.type, "") for field in self.resource.fields}
        self.title = self.resource.fields[0].name
        self._opener = build_opener(ProxyHandler({}), HTTPCookieProcessor())

    def ask(
        self, path: str, sent: dict[str, str] | None = None, method: str | None = None
    ) -> tuple[int, str]:
        body = None if sent is None else urlencode(sent).encode()
        try:
            response = self._opener.open(Request(self.url + path, body, method=method), timeout=30)
        except HTTPError as error:
            response = error
        with response:
            return response.status, response.read().decode()

    def api(self, suffix: str = "", sent: dict[str, str] | None = None, method: str | None = None) -> Any:
        return json.loads(self.ask(self.path + suffix, sent, method)[1])

    def log_in(self, login: dict[str, Any]) -> None:
        typed = [step["type"] for step in login["steps"][:2]]
        self.ask(login["url"], {step["into"].lower(): step["text"] for step in typed})


@contextmanager
def using(style: str, fault: str, healthy: bool, data: Path | None = None) -> Iterator[User]:
    app = generator.plan(3, style=style, faults=[fault], healthy=healthy)
    with generator.serving(app, data=data) as url:
        yield User(app, url)


twins = pytest.mark.parametrize("healthy", [False, True])


def test_numbers_give_every_variant_in_both_styles_and_a_twin_differs_only_in_its_faults() -> None:
    seen = set()
    for number in range(600):
        app = generator.plan(number)
        assert 2 <= len(app.faults) <= len(app.resources) <= 4
        seen |= {(app.style, f"{fault.kind}/{fault.variant}") for fault in app.faults}
        if number < 50:
            cured = [replace(resource, fault="") for resource in app.resources]
            assert generator.plan(number, healthy=True) == replace(app, resources=cured)
    assert seen == {(style, name) for style in generator.STYLES for name in generator.VARIANTS}


@twins
@pytest.mark.parametrize("variant", ["create", "edit", "field", "delete", "other-field", "other-record"])
def test_a_lost_write_leaves_other_records_than_were_asked_for(variant: str, healthy: bool) -> None:
    with using("single-page", f"lost-write/{variant}", healthy) as user:
        edited = {field.name: user.values[field.name] for field in user.resource.inputs(is_edit=True)}
        user.api("", user.values)
        user.api("/3", edited, "PUT")
        user.api("/4", method="DELETE")
        seeds = user.resource.seeds
        wanted = {2: seeds[1], 3: seeds[2] | edited, 4: dict.fromkeys(edited | user.values)}
        wanted[len(seeds) + 1] = user.values
        stored = {id: {name: user.api(f"/{id}").get(name) for name in user.values} for id in wanted}
    assert (stored == wanted) == healthy


@twins
@pytest.mark.parametrize("variant", ["escaped", "mojibake", "truncated", "amount"])
def test_a_garbled_value_comes_back_changed(variant: str, healthy: bool) -> None:
    with using("single-page", f"garbled/{variant}", healthy) as user:
        record = user.api("", user.values)["record"]
    assert (user.values.items() <= record.items()) == healthy


@twins
def test_a_lost_record_is_on_the_page_after_the_redirect_and_on_no_later_one(healthy: bool) -> None:
    with using("server-rendered", "lost-write/create", healthy) as user:
        assert TYPED["title"] in html.unescape(user.ask(user.path, user.values)[1]).split("</div>", 1)[1]
        assert (TYPED["title"] in html.unescape(user.ask(user.path)[1])) == healthy


@twins
@pytest.mark.parametrize("fault", ["stale-view/added", "stale-view/count", "stale-view/total"])
def test_a_reload_differs_from_the_page_after_the_redirect(fault: str, healthy: bool) -> None:
    with using("server-rendered", fault, healthy) as user:
        pages = [user.ask(user.path, user.values)[1], user.ask(user.path)[1]]
    texts = [
        re.sub(r"<small>.*?</small>|<[^>]*>", "", page.split('id="results"')[1].split("</main>")[0])
        for page in pages
    ]
    assert (texts[0] == texts[1]) == healthy


@twins
@pytest.mark.parametrize("variant", ["list", "message"])
def test_typed_markup_stays_text_only_in_the_twin(variant: str, healthy: bool) -> None:
    with using("server-rendered", f"markup/{variant}", healthy) as user:
        pages = user.ask(user.path, user.values)[1] + user.ask(user.path)[1]
    assert html.escape(TYPED["title"]) in pages or TYPED["title"] in pages
    assert ("<b>" not in pages) == healthy


@twins
def test_a_form_that_is_sent_twice_adds_one_record_only_in_the_twin(healthy: bool, tmp_path: Path) -> None:
    with using("server-rendered", "double-submit/create", healthy, tmp_path / "app.db") as user:
        for _ in range(2):
            user.ask(user.path, user.values | {"token": "once"})
    with closing(sqlite3.connect(tmp_path / "app.db")) as database:
        [(count,)] = database.execute(f"SELECT count(*) FROM {user.resource.noun}")
    assert count - len(user.resource.seeds) == (1 if healthy else 2)


@twins
@pytest.mark.parametrize("fault", [name for name in generator.VARIANTS if name.startswith("paging")])
def test_the_pages_hold_each_record_once_and_in_order_only_in_the_twin(fault: str, healthy: bool) -> None:
    with using("single-page", fault, healthy) as user:
        resource = user.resource
        field = resource.field("amount" if resource.target else "title")
        last = user.api()["pages"]
        pages = [last] if resource.paging == "more" else range(1, last + 1)
        rows = [row for page in pages for row in user.api(f"?sort={field.name}&page={page}")["rows"]]
    key = float if resource.target else str.casefold
    wanted = sorted(key(seed[field.name]) for seed in resource.seeds[resource.pins :])
    assert ([key(row[field.name]) for row in rows if not row["pinned"]] == wanted) == healthy


@twins
@pytest.mark.parametrize("style", generator.STYLES)
@pytest.mark.parametrize("variant", ["link", "list", "record", "button", "request"])
def test_the_limited_role_is_refused_only_in_the_twin(variant: str, style: str, healthy: bool) -> None:
    with using(style, f"access/{variant}", healthy) as user:
        settings = generator.settings(user.app)
        [role] = settings["roles"].values()
        assert role["may_not_change"] == [f"{user.path}*"]
        delete = (f"{user.path}/2", {}, "DELETE") if style == "single-page" else (f"{user.path}/2/delete", {})
        request = {"button": delete, "request": delete, "record": (f"{user.path}/2",)}.get(
            variant, (user.path,)
        )
        user.log_in(role["login"])
        assert user.ask(*request)[0] == (403 if healthy else 200)
        user.log_in(settings["login"])
        assert user.ask(f"{user.path}/3")[0] == 200


def test_a_data_file_is_kept_shared_with_the_twin_and_refused_by_another_app(tmp_path: Path) -> None:
    with using("single-page", "race", False, tmp_path / "app.db") as user:
        assert user.api("", {user.title: " "}) == {"error": f"{user.resource.fields[0].label} is required."}
        id = user.api("", {user.title: " Kept "})["record"]["id"]
    with using("single-page", "race", True, tmp_path / "app.db") as user:
        assert user.api(f"/{id}")[user.title] == "Kept"
    with (
        pytest.raises(UsageError, match="another app"),
        generator.serving(generator.plan(1), data=tmp_path / "app.db"),
    ):
        pass


def test_the_command_describes_an_app_and_names_an_unknown_fault(capsys: pytest.CaptureFixture[str]) -> None:
    assert main(["5", "--fault=race/search", "--describe"]) == 0
    [fault] = json.loads(capsys.readouterr().out)["faults"]
    assert (fault["kind"], fault["variant"]) == ("race", "search")
    assert main(["5", "--fault=races"]) == 2
    assert "no fault is called 'races'" in capsys.readouterr().err
