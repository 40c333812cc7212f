"""A saved login means the same to domgym as to Playwright, and none of its tokens gets out."""

import json
import subprocess
from contextlib import closing

import domgym
from support.actions import find
from support.paths import ROOT, browser_path
from support.server import Server
from support.shell import LIMIT_S

TOKEN = "Rt9Xk2mQ7pLw4Zc8"
SIGN_IN = f"""<script>
document.cookie = "__Host-part=1; Secure; Path=/; SameSite=None; Partitioned";
localStorage.state = JSON.stringify({{auth: JSON.stringify({{rt: "{TOKEN}"}})}});
const opening = indexedDB.open("app", 3);
opening.onupgradeneeded = () => {{
  const store = opening.result.createObjectStore("users", {{keyPath: "id"}});
  store.createIndex("by name", "name");
  store.add({{id: 1, name: "ann", since: new Date(0), key: new Uint8Array([7]), tags: new Set([null])}});
}};
opening.onsuccess = () => document.write("<h1>Saved</h1>");
</script>"""
HOME = """<button onclick="localStorage.clear(); location.reload()">Forget</button><p id=out></p><script>
const opening = indexedDB.open("app", 3);
opening.onsuccess = () => {
  const reading = opening.result.transaction("users").objectStore("users").index("by name").get("ann");
  reading.onsuccess = async () => {
    const {since, key, tags} = reading.result;
    const cookies = (await cookieStore.getAll()).map((it) => `${it.name}:${it.partitioned}`).sort();
    const token = JSON.parse(JSON.parse(localStorage.state ?? "{}").auth ?? "{}").rt;
    out.textContent = `${+since} ${key[0]} ${tags.has(null)} ${cookies} ${token}`;
  };
};
</script>"""
SAVE_WITH_PLAYWRIGHT = """
import { chromium } from "@playwright/test";
const [executablePath, url, path] = process.argv.slice(1);
const browser = await chromium.launch({ executablePath });
const page = await browser.newPage();
await page.goto(url);
await page.getByText("Saved").waitFor();
await page.context().storageState({ path, indexedDB: true });
await browser.close();
"""


def test_playwrights_state_is_restored_whole_and_once(tmp_path):
    state = tmp_path / "state.json"
    with Server({"/": HOME, "/in": SIGN_IN}) as app:
        save = [
            "node",
            "--input-type=module",
            "-e",
            SAVE_WITH_PLAYWRIGHT,
            browser_path(),
            f"{app.url}in",
            state,
        ]
        subprocess.run(save, cwd=ROOT, check=True, timeout=LIMIT_S)
        assert "valueEncoded" in json.dumps(json.loads(state.read_text())["origins"])
        with closing(domgym.ExploreEnv(app.url, storage_state=state, cookies={"__Secure-own": "1"})) as env:
            env.reset()
            shown = "Forget 0 7 true __Host-part:true,__Secure-own:false"
            assert env.linger(0.5)["text"] == f"{shown} [secret]"
            env.step(find(env, 'click button "Forget"'))
            assert env.linger(0.5)["text"] == f"{shown} undefined"
        assert set(app.paths) <= {"/", "/in", "/favicon.ico"}


def test_a_token_that_the_app_stores_is_masked():
    page = f"""<script>localStorage.session = JSON.stringify({{refresh_token: "{TOKEN}"}})</script>
        <button onclick="throw new Error(JSON.parse(localStorage.session).refresh_token)">Sync</button>"""
    with Server({"/": page}) as app, closing(domgym.ExploreEnv(app.url)) as env:
        env.reset()
        *_, info = env.step(find(env, 'click button "Sync"'))
        assert [signal["message"] for signal in info["signals"]] == ["Error: [secret]"]
