# mypy: disable-error-code="import-not-found, import-untyped"
"""`fava`, without the query command that writes to the host's files."""

from beanquery.shell import DispatchingShell
from fava.cli import main

if __name__ == "__main__":
    # `.output FILE` empties any file, even in read-only mode.
    del DispatchingShell.do_output
    main()
