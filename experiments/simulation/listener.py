"""A second locustfile with no users. It notes each write that Locust sends, in a file for each process."""

import json
import os
from pathlib import Path
from typing import Any

from locust import events


def note(request_type: str, name: str, response: Any, exception: Exception | None, **_: Any) -> None:
    body = response.request.body or ""
    line = {
        "route": f"{request_type} {name}",
        "body": "" if request_type == "GET" else body.decode() if isinstance(body, bytes) else body,
        "failure": exception and str(exception),
    }
    with Path(os.environ["REQUESTS"], f"{os.getpid()}.jsonl").open("a") as file:
        file.write(json.dumps(line) + "\n")


events.request.add_listener(note)  # type: ignore[no-untyped-call]
