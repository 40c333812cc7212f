"""What `domgym init` proposes for each kind of project."""

import json

import pytest

from support.shell import Shell

MANAGE = "os.environ.setdefault('DJANGO_SETTINGS_MODULE', 'shop.settings')"
DJANGO_SQLITE = """
DATABASES = {
    'default': {
        'ENGINE': 'django.db.backends.sqlite3',
        'NAME': BASE_DIR / 'db.sqlite3',
    }
}
AUTH_PASSWORD_VALIDATORS = [{'NAME': 'django.contrib.auth.password_validation.CommonPasswordValidator'}]
MEDIA_ROOT = os.path.join(BASE_DIR, "var", "uploads")
"""
DJANGO_POSTGRES = """
DATABASES = {
    "default": {
        # "ENGINE": "django.db.backends.sqlite3",
        "ENGINE": "django.db.backends.postgresql",
        "NAME": "shop",
        "USER": "ann",
        "PASSWORD": "tulip",
        "HOST": "127.0.0.1",
        "PORT": 5433,
    }
}
"""
RAILS = """
default: &default
  adapter: {}
  pool: <%= ENV.fetch("RAILS_MAX_THREADS") {{ 5 }} %>

development:
  <<: *default
  database: {}

production:
  <<: *default
  database: live
  password: tulip
"""
LARAVEL = """
DB_CONNECTION=mysql
DB_HOST=127.0.0.1
DB_PORT=3306
DB_DATABASE=shop
DB_USERNAME=root
DB_PASSWORD=tulip
"""
FLASK = "app = Flask(__name__)\napp.config['SQLALCHEMY_DATABASE_URI'] = 'sqlite:///shop.db'"


def package(**scripts: str) -> str:
    return json.dumps({"scripts": scripts})


@pytest.mark.parametrize(
    ("files", "start", "data"),
    [
        (
            {"manage.py": MANAGE, "shop/settings.py": DJANGO_SQLITE, "package.json": package(dev="vite")},
            "python3 manage.py runserver --noreload {port}",
            ["db.sqlite3", "var/uploads/"],
        ),
        (
            {"manage.py": MANAGE, "shop/settings/base.py": DJANGO_POSTGRES, ".venv/bin/python": ""},
            ".venv/bin/python manage.py runserver --noreload {port}",
            ["postgres://ann:${DB_PASSWORD}@127.0.0.1:5433/shop"],
        ),
        (
            {
                "bin/rails": "",
                "config/database.yml": RAILS.format("sqlite3", "db/development.sqlite3"),
                "storage/.keep": "",
            },
            "bin/rails server -p {port} -P tmp/pids/domgym-{port}.pid",
            ["db/development.sqlite3", "storage/"],
        ),
        (
            {"bin/rails": "", "config/database.yml": RAILS.format("postgresql", "shop_development")},
            "bin/rails server -p {port} -P tmp/pids/domgym-{port}.pid",
            ["postgres:///shop_development"],
        ),
        (
            {"artisan": "", ".env": LARAVEL, "storage/app/.gitignore": ""},
            "php artisan serve --port={port}",
            ["mysql://root:${DB_PASSWORD}@127.0.0.1:3306/shop", "storage/app/"],
        ),
        ({"app.py": FLASK}, "python3 -m flask --app app run --no-reload --port {port}", ["instance/shop.db"]),
        (
            {
                "package.json": package(dev="next dev", start="next start"),
                "prisma/schema.prisma": "",
                ".env": 'DATABASE_URL="file:./dev.db"',
            },
            "npm run dev -- --port {port}",
            ["prisma/dev.db"],
        ),
        (
            {
                "package.json": package(start="node server.js"),
                "yarn.lock": "",
                ".env": "DATABASE_URL=postgres://ann:tulip@db.example.invalid/live",
            },
            "PORT={port} yarn run start",
            [],
        ),
        (
            {
                "package.json": package(start="node a.js"),
                ".env": "DATABASE_URL=postgres:///a?host=db.invalid",
            },
            "PORT={port} npm run start",
            [],
        ),
    ],
)
def test_init_proposes_start_and_data_and_copies_no_password(
    shell: Shell, files: dict, start: str, data: list
):
    for name, text in files.items():
        (shell.folder / name).parent.mkdir(parents=True, exist_ok=True)
        (shell.folder / name).write_text(text)
    run = shell.run("init")
    written = (shell.folder / "domgym.yaml").read_text()
    assert f"\napp:\n  start: {json.dumps(start)}\n  data: {json.dumps(data)}\n" in written
    assert 'url: "http://localhost:{port}"' in written
    assert start in run.stderr
    assert "tulip" not in written + run.stderr
