# mypy: disable-error-code="import-not-found, import-untyped"
"""`run_piccolo.py seed|PORT`: fill or serve the copy of Piccolo Admin's example in the current folder."""

import importlib
import sys
from pathlib import Path
from unittest import mock

import piccolo_admin
import uvicorn
from piccolo_api.rate_limiting.middleware import InMemoryLimitProvider


def main() -> None:
    """Turn off mail and the limit on logins, then seed or serve."""
    mock.patch("smtplib.SMTP").start()
    InMemoryLimitProvider.increment = lambda _provider, _identifier: None

    piccolo_admin.__path__.append(str(Path.cwd()))
    example = importlib.import_module("piccolo_admin.example.app")
    example.set_engine("sqlite")
    if sys.argv[1] == "seed":
        example.create_schema()
        example.populate_data()
    else:
        uvicorn.run(example.APP, host="127.0.0.1", port=int(sys.argv[1]), access_log=False)


if __name__ == "__main__":
    main()
