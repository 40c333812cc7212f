"""An app with scripts of every kind, for the comparison. `python -m support.apps.coverage PORT` serves it."""

import base64
import gzip
import hashlib
import json
import sys
import uuid
from urllib.parse import parse_qs

from support.server import Response, Server, page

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
        <p>Scripts</p>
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


class CoverageApp(Server):
    def __init__(self, port=0):
        scripts = {"/library.js": script(LIBRARY), "/module.js": script(MODULE)}
        super().__init__(scripts, default=self.respond, port=port)
        self.session = None

    def respond(self, request):
        path = request.route
        if request.command == "POST":
            return self.post(path, parse_qs(request.body.decode()))
        if path.startswith("/hop/"):
            hop = int(path.removeprefix("/hop/"))
            onward = f"location.replace('/hop/{hop + 1}')" if hop + 1 < HOPS else "document.title = 'End'"
            return f"<p>Hop</p><script>(function hop{hop}() {{ {onward} }})()</script>"
        if path == "/logout":
            self.session = None
            return Response(303, location="/login")
        if path == "/notes" and f"session={self.session}" not in request.headers.get("Cookie", ""):
            return Response(303, location="/login")
        if path not in PAGES:
            return Response(404, content_type="text/plain")
        policy = {"content_security_policy": POLICY} if path == "/syntax" else {}
        return page(PAGES[path].replace("TOKEN", uuid.uuid4().hex), **policy)

    def post(self, path, fields):
        if path == "/login" and fields == {"user": ["ann"], "password": ["0123"]}:
            self.session = uuid.uuid4().hex
            return Response(303, location="/notes", set_cookie=f"session={self.session}; HttpOnly")
        if "text" in fields:
            return Response(303, location="/notes")
        return "<p>Fill it in</p>" + PAGES["/notes"]


def script(source):
    packed = gzip.compress(source.encode())
    return Response(200, packed, content_type="text/javascript; charset=utf-8", content_encoding="gzip")


if __name__ == "__main__":
    CoverageApp(int(sys.argv[1])).serve_forever()
