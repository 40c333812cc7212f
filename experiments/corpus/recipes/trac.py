"""Trac: a wiki and ticket tracker that anyone may edit."""

from ..app import HOST, App, Home, Recipe
from ..tools import install_app, launcher, run, write_files

# Never TRAC_ADMIN, which uploads plugins, nor the rights to write reports, which are raw SQL.
PERMISSIONS = ("TICKET_ADMIN", "WIKI_ADMIN", "MILESTONE_ADMIN")

SETTINGS = """\
[components]
# Without a web server that authenticates, the Login link would answer 500.
trac.web.auth.LoginModule = disabled
# Repositories are folders of the host.
trac.versioncontrol.* = disabled

[header_logo]
# The default names a file that a new project lacks.
src = common/trac_banner.png

[notification]
smtp_enabled = false

[sqlite]
synchronous = off
"""

START_PAGE = """\
= Lighthouse =

Lighthouse is a booking system for small harbours.

 * [/newticket Report a problem], or see the [report:1 open tickets].
 * The [/roadmap roadmap] shows what is planned. The most urgent ticket is #1.
 * ReleaseChecklist says how a version is shipped.
"""

CHECKLIST_PAGE = """\
= Release checklist =

 1. Close or move every ticket of [milestone:milestone1 the milestone].
 1. Try a booking and a refund on the staging server.
 1. Tag the version and announce it on WikiStart.
"""


def _install(app: App) -> None:
    home = app.home
    # Trac imports pkg_resources, which later versions of setuptools lack.
    install_app(app, "setuptools==80.9.0")
    inputs = home.root / "inputs"
    write_files(inputs, {"trac.ini": SETTINGS, "WikiStart": START_PAGE, "ReleaseChecklist": CHECKLIST_PAGE})

    def admin(*words: str) -> None:
        run(home.program / "bin" / "trac-admin", home.seed, *words, cwd=inputs)

    admin("initenv", "Lighthouse", "sqlite:db/trac.db", "--config=trac.ini")
    admin("permission", "add", "anonymous", *PERMISSIONS)
    admin("wiki", "replace", "WikiStart", "ReleaseChecklist")
    run(home.python, launcher("seed_trac"), cwd=home.seed)


def _command(home: Home, port: str) -> list[str]:
    return [str(home.python), launcher("serve_trac"), "--single-env", "-b", HOST, "-p", port, "."]


APP = App(
    name="trac",
    split="train",
    package="trac==1.6",
    start_path="/",
    has_server=True,
    recipe=Recipe(_install, _command),
    data=("db", "files"),
)
