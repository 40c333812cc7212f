"""A small app for the comparison's tests. `python comparing.py PORT` serves it."""

import base64
import gzip
import hashlib
import json
import sys
import uuid
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs

HOPS = 12


def digest(text, kind="sha256"):
    return f"{kind}-{base64.b64encode(hashlib.new(kind, text.encode()).digest()).decode()}"


LIBRARY = """
function strict() { 'use strict'
  return this === undefined }
const curried = a => b => ({ sum: a + b })
class Base { constructor() { this.size = 1 } }
class Box extends Base { constructor() { super() } get double() { return 2 * this.size } }
function* counted() { yield 7 }
function injected($scope, $http) {}
function inWorker() { postMessage("worker") }
function unused() {}
function größe() { return "é中" }
"""
MODULE = "export default async function fromModule() { return 'module' }"
PACKED = json.dumps({"files": json.dumps({"a.js": "exports.packed = function () { return '<b>' }"})})
INLINE = """
import fromModule from "/module.js";
const exports = {};
Function("exports", JSON.parse(JSON.parse(packed.textContent).files)["a.js"])(exports);
const worker = new Worker(URL.createObjectURL(new Blob([`(${inWorker})()`])));
worker.onmessage = async function shown({ data }) {
  const parameters = /\\((.*?)\\)/.exec(injected)[1];
  const values = [strict(), curried(1)(2).sum, new Box().double, [...counted()], parameters, größe()];
  const scripts = document.scripts.length;
  document.title = [...values, await fromModule(), exports.packed(), data, scripts, window.blocked].join("|");
};
"""
POLICY = f"default-src 'none'; script-src 'self' 'unsafe-eval' '{digest(INLINE)}'; worker-src blob:"
PAGES = {
    "/syntax": f"""<head><meta http-equiv="Content-Security-Policy" content="{POLICY}"></head>
        <script src="/library.js" integrity="{digest(LIBRARY, "sha384")}"></script>
        <script type="application/json" id="packed">{PACKED}</script>
        <script>window.blocked = function () {{}}</script>
        <script type="module">{INLINE}</script>""",
    "/buttons": """<button id="loud">Loud</button> <button id="quiet">Quiet</button>
        <button>Dead</button> <a href="/hop/0">Hop</a> <output></output>
        <script>
          function atLoad() {}
          function loudly() { document.querySelector("output").append("!") }
          function quietly() {}
          atLoad();
          loud.onclick = loudly;
          quiet.onclick = function guarded() { try { quietly() } catch {} };
        </script>""",
    "/login": """<form method="post"><input name="user"><input name="password" type="password">
        <button>Enter</button></form>""",
    "/notes": """<p>Your notes</p> <a href="/logout">Leave</a>
        <form method="post" action="/notes/7"><input name="text"><button>Save</button></form>
        <script>(function atLoad() { return "TOKEN" })(); function never() {}</script>""",
}


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        path = self.path.partition("?")[0]
        if path in ("/library.js", "/module.js"):
            script = gzip.compress((LIBRARY if path == "/library.js" else MODULE).encode())
            self.answer(200, script, content_type="text/javascript; charset=utf-8", content_encoding="gzip")
        elif path.startswith("/hop/"):
            hop = int(path.removeprefix("/hop/"))
            onward = f"location.replace('/hop/{hop + 1}')" if hop + 1 < HOPS else "document.title = 'End'"
            self.page(f"<p>Hop</p><script>(function hop{hop}() {{ {onward} }})()</script>")
        elif path == "/logout":
            self.server.session = None
            self.answer(303, location="/login")
        elif path == "/notes" and f"session={self.server.session}" not in self.headers.get("Cookie", ""):
            self.answer(303, location="/login")
        elif path in PAGES:
            policy = {"content_security_policy": POLICY} if path == "/syntax" else {}
            self.page(PAGES[path].replace("TOKEN", uuid.uuid4().hex), **policy)
        else:
            self.answer(404)

    def do_POST(self):
        fields = parse_qs(self.rfile.read(int(self.headers["Content-Length"])).decode())
        if self.path == "/login" and fields == {"user": ["ann"], "password": ["0123"]}:
            self.server.session = uuid.uuid4().hex
            self.answer(303, location="/notes", set_cookie=f"session={self.server.session}; HttpOnly")
        elif "text" in fields:
            self.answer(303, location="/notes")
        else:
            self.page("<p>Fill it in</p>" + PAGES["/notes"])

    def page(self, html, **headers):
        self.answer(
            200, f"<!doctype html>{html}".encode(), content_type="text/html; charset=utf-8", **headers
        )

    def answer(self, status, body=b"", **headers):
        self.send_response(status)
        for name, value in {**headers, "content_length": str(len(body))}.items():
            self.send_header(name.replace("_", "-"), value)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


def server(port=0):
    made = ThreadingHTTPServer(("127.0.0.1", port), Handler)
    made.session = None
    return made


if __name__ == "__main__":
    server(int(sys.argv[1])).serve_forever()
