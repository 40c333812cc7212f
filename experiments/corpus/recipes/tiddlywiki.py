"""TiddlyWiki: a single-page notebook that saves to a Node.js server."""

import json

from ..app import HOST, App, Home, Recipe
from ..tools import require, unpack_npm, write_files

# Without the `filesystem` plugin edits stay in the server's memory, so no tiddler can name a file to write.
WIKI = {"plugins": ["tiddlywiki/tiddlyweb"], "themes": ["tiddlywiki/vanilla", "tiddlywiki/snowwhite"]}

TIDDLERS = [
    {"title": "$:/SiteTitle", "text": "Kitchen notes"},
    {"title": "$:/SiteSubtitle", "text": "recipes and shopping"},
    {"title": "$:/DefaultTiddlers", "text": "Welcome [[Shopping list]]"},
    # Hides the built-in tiddler of this name, whose tag offers plugins to download.
    {"title": "$:/config/OfficialPluginLibrary", "text": ""},
    {"title": "Welcome", "text": 'What we cook most:\n\n<<list-links "[tag[Recipe]]">>'},
    {"title": "Shopping list", "tags": "Errand", "text": "* Red lentils\n* Eggs\n* Flour, for [[Pancakes]]"},
    {
        "title": "Lentil soup",
        "tags": "Recipe Vegan",
        "text": "Simmer lentils and an onion for ''25 minutes''.",
    },
    {"title": "Pancakes", "tags": "Recipe", "text": "|!Flour|!Milk|!Eggs|\n|200 g|400 ml|2|"},
    {
        "title": "Tomato salad",
        "tags": "Recipe Vegan",
        "text": "Slice, salt, wait. Good with [[Lentil soup]].",
    },
]


def _install(app: App) -> None:
    home = app.home
    unpack_npm(home, app.package)
    files = {"tiddlywiki.info": json.dumps(WIKI), "tiddlers/seed.json": json.dumps(TIDDLERS)}
    write_files(home.seed, files)


def _command(home: Home, port: str) -> list[str]:
    script = str(home.program / "tiddlywiki.js")
    return [require("node", "nodejs"), script, ".", "--listen", f"host={HOST}", f"port={port}"]


APP = App(
    name="tiddlywiki",
    split="train",
    package="tiddlywiki@5.4.1",
    start_path="/",
    has_server=True,
    recipe=Recipe(_install, _command),
)
