"""An app whose pages a test sets, and pages that many tests use."""

from pathlib import Path

from support.server import Request, Response, Server, page

COUNTER = "<button onclick=more()>More</button><p id=n>0</p><script>more = () => n.textContent++</script>"
BROKEN = COUNTER + "<button onclick='null.save()'>Save</button>"
NOTES = """
<title>Notes</title>
<form onsubmit="event.preventDefault(); add(this.note.value); this.reset()">
  <label>Note <input name="note" required></label>
  <label>Colour <select><option>red<option>green<option>blue</select></label>
  <button>Add</button>
</form>
<button onclick="add('lucky ' + Math.random().toString(36).slice(2, 8))">Surprise</button>
<button onclick="null.save()">Break</button>
<a href="/about">About</a>
<ul></ul>
<script>
  function add(text) {
    const row = document.querySelector("ul").appendChild(document.createElement("li"));
    const button = row.appendChild(document.createElement("button"));
    button.textContent = "Remove " + text;
    button.onclick = () => row.remove();
  }
</script>
"""


class App(Server):
    """Serves `pages`, and `html` at any other path. It answers `/status/N` with that status.

    Its data is a file: a POST to `/create` makes it, and `/data` fails while it is there.
    """

    def __init__(self) -> None:
        super().__init__(default=self.respond)
        self.html = COUNTER
        self.pages: dict[str, str] = {}
        self.data = Path("/no/such/file")
        self.once = ""  # Added to the first page served only.

    def respond(self, request: Request) -> Response:
        path, once, self.once = request.path, self.once, ""
        status = int(path.removeprefix("/status/")) if path.startswith("/status/") else 200
        if (request.command, path) == ("POST", "/create"):
            self.data.touch()
        if path == "/data" and self.data.exists():
            status = 500
        return page(f"<title>App</title>{self.pages.get(path, self.html)}{once}", status)
