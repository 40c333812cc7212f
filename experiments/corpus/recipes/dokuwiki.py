"""DokuWiki: Debian's package, unpacked into the cache instead of the system."""

import hashlib
import shutil
import tempfile
from pathlib import Path

from ..app import HOST, App, CorpusError, Home, Login, Recipe
from ..tools import require, run, write_files

PHP_PACKAGES = "php-cli php-xml php-mbstring"
LIBRARIES = (
    "libjs-jquery",
    "libjs-jquery-cookie",
    "libjs-jquery-ui",
    "libphp-simplepie",
    "php-geshi",
    "php-phpseclib",
)
# These install code, send statistics or connect to other servers.
REMOVED_PLUGINS = ("extension", "popularity", "authad", "authldap", "authpdo")
DISABLED_FUNCTIONS = "mail,fsockopen,exec,passthru,popen,proc_open,shell_exec,system"

LOGIN = Login(
    path="/doku.php?id=start&do=login",
    user_label="Username",
    password_label="Password",
    submit_label="Log In",
    user="admin",
    password="corpus-admin-1",
    success_text="Logged in as",
)

PRELOAD = """\
<?php
// HOME is the working copy. Nothing outside it and the unpacked packages may be opened.
define('DOKU_CONF', getenv('HOME') . '/conf/');
ini_set('session.save_path', getenv('HOME') . '/data/tmp');
ini_set('open_basedir', getenv('HOME') . '/' . PATH_SEPARATOR . dirname(__DIR__, 4) . '/');

// Calling a disabled function is fatal. With these, mail vanishes and feeds are merely unreachable.
if (!function_exists('mail')) {
    function mail(...$arguments) { return true; }
    function fsockopen(...$arguments) { return false; }
}
"""

SETTINGS = """\
<?php
$conf['title'] = 'Allotment club';
$conf['savedir'] = getenv('HOME') . '/data';
$conf['useacl'] = 1;
$conf['superuser'] = '@admin';
$conf['updatecheck'] = 0;
$conf['dnslookups'] = 0;
"""

PAGES = {
    "start": "====== Allotment club ======\n\n  * [[plots]]\n  * [[growing:tomatoes]]\n  * [[wiki:syntax]]\n",
    "plots": "====== Plots ======\n\n^ Plot ^ Tenant ^\n| 1 | Maria |\n| 2 | Kenji |\n| 3 | //free// |\n",
    "growing/tomatoes": (
        "====== Tomatoes ======\n\n===== Sowing =====\n\nSow indoors in **March**.\n\n"
        "===== Pests =====\n\nSee [[slugs]], or go back to the [[:start]].\n"
    ),
}


def _install(app: App) -> None:
    home = app.home
    if "xml" not in run(require("php", PHP_PACKAGES), "-m", cwd=home.root).split():
        raise CorpusError("PHP lacks its xml extension", f"on Debian, `apt-get install {PHP_PACKAGES}`")
    _unpack(home)
    site = _site(home)
    state = home.program / "var/lib/dokuwiki"
    for name in ("plugins", "tpl"):
        (site / "lib" / name).unlink()
        shutil.move(state / "lib" / name, site / "lib" / name)
    for plugin in REMOVED_PLUGINS:
        shutil.rmtree(site / "lib/plugins" / plugin)
    # The configuration page can allow PHP in pages. The core needs the rest of its plugin.
    (site / "lib/plugins/config/admin.php").unlink()
    shutil.rmtree(site / "bin")
    (site / "install.php").unlink()
    # Debian names its shared libraries by absolute path.
    for source in site.rglob("*.php"):
        code = source.read_bytes()
        if b"'/usr/share/" in code:
            source.write_bytes(code.replace(b"'/usr/share/", f"'{home.program}/usr/share/".encode()))
    write_files(site, {"inc/preload.php": PRELOAD})

    shutil.move(state / "data", home.seed / "data")
    write_files(home.seed / "data/pages", {f"{name}.txt": text for name, text in PAGES.items()})
    shutil.copytree(
        home.program / "etc/dokuwiki", home.seed / "conf", ignore=shutil.ignore_patterns("*.auth.php")
    )
    digest = hashlib.md5(LOGIN.password.encode(), usedforsecurity=False).hexdigest()
    configuration = {
        "local.php": SETTINGS,
        "users.auth.php": f"{LOGIN.user}:{digest}:Maria Lind:admin@example.com:admin,user\n",
        # Visitors read; members also edit and upload.
        "acl.auth.php": "* @ALL 1\n* @user 8\n",
    }
    write_files(home.seed / "conf", configuration)


def _unpack(home: Home) -> None:
    with tempfile.TemporaryDirectory(dir=home.root) as folder:
        run(require("apt-get", "apt"), "download", APP.package, *LIBRARIES, cwd=Path(folder))
        # DokuWiki sorts first, and holds a dangling link where phpseclib's folder belongs.
        for archive in sorted(Path(folder).glob("*.deb")):
            run("dpkg", "-x", archive, home.program, cwd=home.root)
            if (phpseclib := home.program / "usr/share/php/phpseclib").is_symlink():
                phpseclib.unlink()


def _site(home: Home) -> Path:
    return home.program / "usr/share/dokuwiki"


def _command(home: Home, port: str) -> list[str]:
    settings = (f"disable_functions={DISABLED_FUNCTIONS}", "allow_url_fopen=0", "opcache.enable_cli=1")
    php = [require("php", PHP_PACKAGES), *(f"-d{setting}" for setting in settings)]
    return ["env", "PHP_CLI_SERVER_WORKERS=4", *php, "-S", f"{HOST}:{port}", "-t", str(_site(home))]


APP = App(
    name="dokuwiki",
    split="test",
    package="dokuwiki=0.0.20220731.a-2",
    start_path="/doku.php?id=start",
    has_server=True,
    recipe=Recipe(_install, _command),
    data=("data", "conf"),
    login=LOGIN,
)
