"""The Locust user that takes journeys. Each locustfile has a copy of this file."""

import itertools
import json
import logging
import os
import random
import re
import time
import uuid
from collections.abc import Callable
from pathlib import Path
from typing import Any, ClassVar
from urllib.parse import unquote, urlencode, urljoin, urlsplit

from locust import HttpUser

from .pages import Answer, Form, JourneyEnded, route

PACE = float(os.environ.get("DOMGYM_PACE") or 1)
TIMEOUT = 60
MOST_REDIRECTS = 10
# Workers begin at different accounts.
USER_NUMBERS = itertools.count(random.randrange(10_000))


def secret(name: str) -> str:
    if not os.environ.get(name):
        raise SystemExit(f"this locustfile needs the environment variable {name}, which is not set")
    return os.environ[name]


def fresh_word() -> str:
    return "zq" + "".join(random.choice("bdfgklmnprstvz") + random.choice("aeiou") for _ in range(5))


def fresh_number() -> str:
    return str(random.randrange(100_000_000, 1_000_000_000))


def fresh_uuid() -> str:
    return str(uuid.uuid4())


def journeys(weights: dict[Callable[[Any], None], int]) -> dict[Callable[[Any], None], int]:
    """Locust's tasks for these journeys."""

    def task(journey: Callable[[Any], None]) -> Callable[[Any], None]:
        def take(user: Visitor) -> None:
            try:
                user.take(journey)
            except JourneyEnded as cause:
                logging.getLogger("domgym").debug("%s ends early: %s", journey.__name__, cause)

        take.__name__ = journey.__name__
        return take

    return {task(journey): weight for journey, weight in weights.items()}


class Visitor(HttpUser):
    """Logs in once, and then takes one journey after another."""

    abstract = True
    # By the login's fields: what each account types.
    accounts: ClassVar[list[dict[str, str]]] = [{}]
    headers: ClassVar[dict[str, str]] = {}
    # What the app's scripts mostly ask for.
    accept = "*/*"
    cookies: ClassVar[dict[str, str]] = {}
    http_auth: tuple[str, str] | None = None
    storage_state: str | None = None
    other_origins: tuple[str, ...] = ()
    # Regular expressions for the addresses and rows that it leaves alone, and the only paths that it opens.
    avoid: ClassVar[list[str]] = []
    include: ClassVar[list[str]] = []
    verifies_certificates = True

    def log_in(self) -> None:
        """A persona with a login has its own."""

    def wait_time(self) -> float:
        return random.uniform(1, 5) * PACE

    def on_start(self) -> None:
        self.account = self.accounts[next(USER_NUMBERS) % len(self.accounts)]
        self.draws, self.page_url, self.is_logged_in = random.Random(), "", False
        # The login's answers, by their requests.
        self.login: dict[str, Answer] = {}
        self.client.headers.update(self.headers)
        self.client.auth, self.client.verify = self.http_auth, self.verifies_certificates

    def take(self, journey: Callable[[Any], None]) -> None:
        if not self.is_logged_in:
            saved = json.loads(Path(self.storage_state).read_bytes())["cookies"] if self.storage_state else []
            self.client.cookies.clear()
            host = urlsplit(self.host or "").hostname or ""
            own = {
                it["name"]: it["value"] for it in saved if f".{host}".endswith("." + it["domain"].lstrip("."))
            }
            for name, value in (own | self.cookies).items():
                # The jar knows a host with no dot by this name.
                self.client.cookies.set(name, value, domain=host if "." in host else f"{host}.local")
            self.log_in()
            self.is_logged_in = True
        journey(self)

    def pause(self, seconds: float) -> None:
        time.sleep(seconds * random.uniform(0.5, 1.5) * PACE)

    def cookie(self, name: str) -> str:
        values = [unquote(cookie.value or "") for cookie in self.client.cookies if cookie.name == name]
        if not values:
            raise JourneyEnded(f"the app has set no cookie {name}")
        return values[-1]

    def open(self, address: str, params: Any = None, **options: Any) -> Answer:
        """Loads a page."""
        return self.send("GET", address, params, is_page=True, **options)

    def submit(self, form: Form, changes: dict[str, Any], is_page: bool = True, **options: Any) -> Answer:
        """Sends a form as it came, but for `changes`. A field that is `None` there is left out."""
        fields = [
            (name, value)
            for name, values in (form.fields | changes).items()
            for value in (values if isinstance(values, list) else [values] * (values is not None))
        ]
        body = (
            {"files": [(name, (None, it)) for name, it in fields]} if form.is_multipart else {"data": fields}
        )
        return self.send("POST", form.address, is_page=is_page, **body, **options)

    def send(
        self,
        method: str,
        address: str,
        params: Any = None,
        *,
        is_page: bool = False,
        lands_on: str | None = None,
        headers: dict[str, str] | None = None,
        **body: Any,
    ) -> Answer:
        """Sends a request, and follows its redirects. `lands_on` is the route at which they must end."""
        url = urljoin(self.host or "", address) + ("?" + urlencode(params, doseq=True) if params else "")
        first, referer = f"{method} {route(url)}", self.page_url or url
        headers = {
            "Referer": referer,
            "Accept": "text/html,*/*" if is_page else self.accept,
            **(headers or {}),
        }
        for hop in range(MOST_REDIRECTS):
            if origin(url) not in (origin(self.host or ""), *self.other_origins):
                raise JourneyEnded(f"{first} leads out of the app")
            is_outside = is_page and self.include and not urlsplit(url).path.startswith(tuple(self.include))
            if self.is_logged_in and (
                is_outside or any(re.search(it, url, re.IGNORECASE) for it in self.avoid)
            ):
                raise JourneyEnded(f"{first} leads to an address that is avoided")
            sent = headers | ({} if method == "GET" else {"Origin": origin(referer)})
            options = {"headers": sent, "allow_redirects": False, "timeout": TIMEOUT, **body}
            with self.client.request(
                method, url, name=route(url), catch_response=True, **options
            ) as response:
                shunned = next(iter(self.account.values()), "")
                answer = Answer(
                    url, response.text or "", dict(response.headers), self.draws, shunned, self.avoid
                )
                is_redirect = (
                    response.status_code in (301, 302, 303, 307, 308) and "location" in answer.headers
                )
                problem = (
                    None if is_redirect else self._problem(response.status_code, answer, first, lands_on)
                )
                # The form has come back, perhaps at the very address that a success leads to.
                if method != "GET" and lands_on and not (hop or is_redirect):
                    problem = problem or "it was not redirected"
                response.failure(problem) if problem else response.success()
            if problem:
                raise JourneyEnded(f"{first}: {problem}")
            # A browser sends these to a local app over plain HTTP too.
            for cookie in self.client.cookies:
                cookie.secure = False
            if not is_redirect:
                self.page_url = url if is_page else self.page_url
                self.login |= {} if self.is_logged_in else {first: answer}
                return answer
            url = urljoin(url, answer.headers["location"]).partition("#")[0]
            if response.status_code < 307:
                method, body = "GET", {}
                headers.pop("Content-Type", None)
        raise JourneyEnded(f"{first} redirects without end")

    def _problem(self, status: int, answer: Answer, first: str, lands_on: str | None) -> str | None:
        method, asked = first.split(" ", 1)
        is_moved = route(answer.url) != (lands_on or asked)
        if status == 401 or (is_moved and self.is_logged_in and 'type="password"' in answer.text):
            self.is_logged_in = False
            return "the app asks for a login"
        if not 200 <= status < 400:
            return f"status {status}" if status else "no answer"
        if method != "GET" and is_moved:
            return f"it has led to {route(answer.url)}, and not to {lands_on or asked}"
        if method != "GET" and isinstance(answer.json, dict) and answer.json.get("errors"):
            return "the answer lists errors"
        return None


def origin(url: str) -> str:
    return "{}://{}".format(*urlsplit(url)[:2])
