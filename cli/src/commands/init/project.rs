//! Guesses `app.start` and `app.data` from a project's files. It runs none of them, and copies no password.

use std::path::{Path, PathBuf};

use domgym_env::database::{Dialect, dialect_of};
use regex::{Regex, regex};

use super::databases::Server;

#[derive(Debug, Default, PartialEq)]
pub struct Proposal {
    pub framework: &'static str,
    /// It holds `{port}`, unless the app insists on `fixed_port`.
    pub start: String,
    pub fixed_port: Option<u16>,
    pub data: Vec<String>,
    /// What the user has yet to do.
    pub notes: Vec<&'static str>,
}

impl Proposal {
    fn add(&mut self, server: Server) {
        let (entry, note) = server.entry();
        self.data.extend(entry);
        self.notes.extend(note);
    }

    /// Whether nothing is known about the database yet.
    fn is_blank(&self) -> bool {
        self.data.is_empty() && self.notes.is_empty()
    }
}

pub struct Project(pub PathBuf);

impl Project {
    /// Node comes last, since the others often have a package.json for their assets.
    pub fn propose(&self) -> Option<Proposal> {
        let mut proposal = [Self::django, Self::rails, Self::laravel, Self::flask, Self::node]
            .iter()
            .find_map(|framework| framework(self))?;
        proposal.data = itertools::Itertools::unique(proposal.data.into_iter()).collect();
        if proposal.data.is_empty() {
            proposal.notes.push("No data was found: list its files, folders and databases in `data`.");
        }
        Some(proposal)
    }

    fn django(&self) -> Option<Proposal> {
        let manage =
            ["manage.py", "src/manage.py", "backend/manage.py"].into_iter().find(|it| self.has(it))?;
        let base = manage.trim_end_matches("manage.py");
        let module = first(regex!(r#"SETTINGS_MODULE['"],\s*['"]([\w.]+)"#), &self.read(manage));
        let module = format!("{base}{}", module.unwrap_or("settings".into()).replace('.', "/"));
        // The named module overrides what it imports, so it is searched first.
        let files = [".py", "/__init__.py", "/base.py"].map(|end| format!("{module}{end}"));
        let shared = Path::new(&module).with_file_name("base.py").to_string_lossy().into_owned();
        let settings: String = files.iter().chain([&shared]).map(|file| self.code(file)).collect();
        let start = format!("{} {manage} runserver --noreload {{port}}", self.python());
        let mut proposal = Proposal { framework: "Django", start, ..Proposal::default() };
        let databases = settings.split_once("DATABASES").map_or("", |(_, rest)| rest);
        let line = |key: &str| first(&Regex::new(&format!(r#"['"]{key}['"]\s*:(.*)"#)).ok()?, databases);
        let literal = |key: &str| first(regex!(r#"^\s*['"]?([\w./-]+)['"]?\s*(?:[,}]|$)"#), &line(key)?);
        let engine = line("ENGINE").unwrap_or_default();
        if settings.contains("DATABASE_URL") || regex!(r"dj_database_url|env\.db").is_match(&settings) {
            self.add_database_url(&mut proposal, base);
        }
        if proposal.is_blank() && engine.contains("sqlite") {
            proposal.data.extend(line("NAME").and_then(|name| path_in(&name, base)));
        } else if proposal.is_blank() {
            let (host, port, user, name) =
                (literal("HOST"), literal("PORT"), literal("USER"), literal("NAME"));
            let has_password = line("PASSWORD").is_some();
            proposal.add(Server { engine, host, port, user, name, has_password });
        }
        let media =
            first(regex!(r"(?m)^MEDIA_ROOT\s*=(.*)"), &settings).and_then(|line| path_in(&line, base));
        let usual = self.folders(&[&format!("{base}media")]).pop();
        proposal.data.extend(media.map(|path| format!("{}/", path.trim_end_matches('/'))).or(usual));
        Some(proposal)
    }

    fn rails(&self) -> Option<Proposal> {
        (self.has("bin/rails") || self.has("config/application.rb")).then_some(())?;
        let rails = if self.has("bin/rails") { "bin/rails" } else { "bundle exec rails" };
        // Rails refuses to start if its usual pid file is taken, as by another worker.
        let start = format!("{rails} server -p {{port}} -P tmp/pids/domgym-{{port}}.pid");
        let mut proposal = Proposal { framework: "Rails", start, ..Proposal::default() };
        // The file is a template, so it cannot be read as YAML.
        let file = self.code("config/database.yml");
        let section =
            |name: &str| first(&Regex::new(&format!(r"(?m)^{name}:.*\n((?:[ \t].*\n|\n)*)")).ok()?, &file);
        let settings: String = ["development", "default"].into_iter().filter_map(section).collect();
        let value = |key: &str| {
            first(&Regex::new(&format!(r#"(?m)^\s+{key}:\s*['"]?([\w./-]+)['"]?\s*$"#)).ok()?, &settings)
        };
        let engine = value("adapter").unwrap_or_default();
        self.add_database_url(&mut proposal, "");
        if proposal.is_blank() && engine.contains("sqlite") {
            proposal.data.extend(value("database"));
        } else if proposal.is_blank() {
            let (host, port, user, name) =
                (value("host"), value("port"), value("username"), value("database"));
            let has_password = regex!(r"password:[ \t]*\S").is_match(&settings);
            proposal.add(Server { engine, host, port, user, name, has_password });
        }
        proposal.data.extend(self.folders(&["storage", "public/uploads"]));
        Some(proposal)
    }

    fn laravel(&self) -> Option<Proposal> {
        self.has("artisan").then_some(())?;
        let start = "php artisan serve --port={port}".to_owned();
        let mut proposal = Proposal { framework: "Laravel", start, ..Proposal::default() };
        let [engine, host, port, user, name, password] =
            ["CONNECTION", "HOST", "PORT", "USERNAME", "DATABASE", "PASSWORD"]
                .map(|key| self.variable(&format!("DB_{key}")));
        match engine.unwrap_or("sqlite".into()) {
            engine if engine == "sqlite" => {
                proposal.data.push(name.unwrap_or("database/database.sqlite".into()))
            }
            engine => {
                proposal.add(Server { engine, host, port, user, name, has_password: password.is_some() })
            }
        }
        proposal.data.extend(self.folders(&["storage/app"]));
        if self.variable("SESSION_DRIVER").as_deref() == Some("file") {
            proposal.data.extend(self.folders(&["storage/framework/sessions"]));
        }
        Some(proposal)
    }

    fn flask(&self) -> Option<Proposal> {
        let entries = self.entries("");
        let packages = entries.iter().map(|name| format!("{name}/__init__.py"));
        let modules = entries.iter().filter(|name| name.ends_with(".py")).cloned();
        let mut files =
            ["app.py".to_owned(), "wsgi.py".to_owned()].into_iter().chain(modules).chain(packages);
        let file = files.find(|file| regex!(r"\bFlask\(").is_match(&self.code(file)))?;
        let module = file.trim_end_matches("/__init__.py").trim_end_matches(".py").to_owned();
        let is_plain = |name: &String| regex!(r"^[\w.:/-]+$").is_match(name);
        let app = self.variable("FLASK_APP").filter(is_plain).or(Some(module).filter(is_plain))?;
        let start = format!("{} -m flask --app {app} run --no-reload --port {{port}}", self.python());
        let mut proposal = Proposal { framework: "Flask", start, ..Proposal::default() };
        self.add_database_url(&mut proposal, "instance/");
        let source = self.code(&file) + &self.code("config.py");
        let address = first(regex!(r#"['"]((?:sqlite|postgres|mysql)[\w+]*://[^'"{}\s]+)['"]"#), &source);
        if let Some(address) = address.filter(|it| proposal.is_blank() && it != "sqlite:///") {
            self.add_address(&mut proposal, &address, "instance/");
        }
        if proposal.is_blank() {
            proposal.data = self.sqlite_files(&["", "instance/", "data/"]);
            let named = first(regex!(r#"['"]([\w./-]+\.(?:db|sqlite3?))['"]"#), &source);
            let base = if source.contains("instance_path") { "instance/" } else { "" };
            let named = named.filter(|_| proposal.is_blank());
            proposal.data.extend(named.map(|name| format!("{base}{name}")));
        }
        proposal.data.extend(self.folders(&["uploads", "static/uploads", "instance/uploads"]));
        Some(proposal)
    }

    fn node(&self) -> Option<Proposal> {
        let package: serde_json::Value = serde_json::from_str(&self.read("package.json")).ok()?;
        let script = |name: &'static str| Some((name, package["scripts"][name].as_str()?));
        // `next start` and its like need a build, and `nodemon` would restart at each restore.
        let plain =
            script("start").filter(|(_, command)| regex!(r"^(node|tsx?|ts-node|bun) ").is_match(command));
        let is_served = |script: &(&str, &str)| port_flag(script.1).is_some();
        let found = script("dev")
            .filter(is_served)
            .or(plain)
            .or_else(|| ["dev", "start", "serve"].into_iter().find_map(script));
        let managers =
            [("pnpm-lock.yaml", "pnpm"), ("yarn.lock", "yarn"), ("bun.lock", "bun"), ("bun.lockb", "bun")];
        let manager = managers.into_iter().find(|(lock, _)| self.has(lock)).map_or("npm", |(_, name)| name);
        let mut proposal = Proposal { framework: "Node", ..Proposal::default() };
        let main = || ["server.js", "app.js", "index.js"].into_iter().find(|file| self.has(file));
        let (run, command) = match found {
            Some((name, command)) => (format!("{manager} run {name}"), command.to_owned()),
            None => main().map(|file| (format!("node {file}"), format!("node {file}")))?,
        };
        let source: String =
            command.split(' ').filter(|word| word.contains('.')).map(|file| self.read(file)).collect();
        let fixed = regex!(r"(?i)(?:\.listen\(|\bport\s*=\s*)([0-9]{4,5})\b");
        proposal.fixed_port =
            first(fixed, &source).filter(|_| !source.contains("env.PORT")).and_then(|it| it.parse().ok());
        proposal.start = match (port_flag(&command), proposal.fixed_port) {
            (_, Some(_)) => run,
            (Some(flag), _) => format!("{run}{} {flag} {{port}}", if manager == "npm" { " --" } else { "" }),
            (None, None) => format!("PORT={{port}} {run}"),
        };
        let base = if self.has("prisma/schema.prisma") { "prisma/" } else { "" };
        self.add_database_url(&mut proposal, base);
        let literal = first(regex!(r#"url\s*=\s*"(file:[^"]+)""#), &self.read("prisma/schema.prisma"));
        literal.into_iter().for_each(|address| self.add_address(&mut proposal, &address, base));
        if proposal.is_blank() {
            proposal.data = self.sqlite_files(&["", "data/", "db/", "prisma/"]);
        }
        proposal.data.extend(self.folders(&["uploads", "public/uploads"]));
        Some(proposal)
    }

    fn add_database_url(&self, proposal: &mut Proposal, base: &str) {
        self.variable("DATABASE_URL")
            .into_iter()
            .for_each(|address| self.add_address(proposal, &address, base));
    }

    /// The framework looks for a SQLite file in `base`, though older versions looked at the top.
    fn add_address(&self, proposal: &mut Proposal, address: &str, base: &str) {
        if dialect_of(address) != Ok(Dialect::Sqlite) {
            return proposal.add(Server::of(address));
        }
        let path = address.split_once(':').map_or("", |(_, rest)| rest).split('?').next().unwrap_or_default();
        let path =
            path.strip_prefix("///").or(path.strip_prefix("//")).unwrap_or(path).trim_start_matches("./");
        let inside = format!("{base}{path}");
        let is_at_top = path.starts_with('/') || (self.has(path) && !self.has(&inside));
        proposal
            .data
            .extend((!path.contains(":memory:")).then(|| if is_at_top { path.to_owned() } else { inside }));
    }

    fn python(&self) -> String {
        let own = [".venv", "venv", "env"]
            .map(|folder| format!("{folder}/bin/python"))
            .into_iter()
            .find(|it| self.has(it));
        let runner = [
            ("uv.lock", "uv run python"),
            ("poetry.lock", "poetry run python"),
            ("Pipfile", "pipenv run python"),
        ];
        own.unwrap_or_else(|| {
            runner.into_iter().find(|(lock, _)| self.has(lock)).map_or("python3", |it| it.1).into()
        })
    }

    /// From the project's environment files.
    fn variable(&self, name: &str) -> Option<String> {
        let line = Regex::new(&format!(r#"(?m)^(?:export )?{name}[ \t]*=[ \t]*['"]?([^'"\s]+)"#)).ok()?;
        let files = [".env.development.local", ".env.local", ".env.development", ".env", ".flaskenv"];
        files.into_iter().find_map(|file| first(&line, &self.read(file)))
    }

    fn sqlite_files(&self, folders: &[&str]) -> Vec<String> {
        let paths = folders
            .iter()
            .flat_map(|folder| self.entries(folder).into_iter().map(move |name| format!("{folder}{name}")));
        paths
            .filter(|path| regex!(r"\.(db|sqlite3?)$").is_match(path) && self.0.join(path).is_file())
            .collect()
    }

    fn folders(&self, names: &[&str]) -> Vec<String> {
        names.iter().filter(|name| self.0.join(name).is_dir()).map(|name| format!("{name}/")).collect()
    }

    fn entries(&self, folder: &str) -> Vec<String> {
        let entries = std::fs::read_dir(self.0.join(folder)).into_iter().flatten().flatten();
        itertools::sorted(entries.filter_map(|entry| entry.file_name().into_string().ok())).collect()
    }

    fn has(&self, path: &str) -> bool {
        self.0.join(path).exists()
    }

    /// Empty if it is no text file.
    fn read(&self, path: &str) -> String {
        let path = Some(self.0.join(path)).filter(|path| path.is_file());
        path.and_then(|path| std::fs::read_to_string(path).ok()).unwrap_or_default()
    }

    /// Without the lines that are comments.
    fn code(&self, path: &str) -> String {
        self.read(path)
            .lines()
            .filter(|line| !line.trim_start().starts_with('#'))
            .flat_map(|line| [line, "\n"])
            .collect()
    }
}

/// The flag for the port, if the command ends with a dev server that has one.
fn port_flag(command: &str) -> Option<&'static str> {
    let server = regex!(
        r"(^|&& )(next|vite|nuxt|nuxi|astro|ng serve|remix vite:dev|react-router dev|webpack serve|vue-cli-service serve)( [^&|;]*)?$"
    );
    server.is_match(command).then_some("--port")
}

/// The path that a line of Python builds from texts, as `BASE_DIR / "var" / "media"` does.
fn path_in(line: &str, base: &str) -> Option<String> {
    let line =
        line.split(['}', '#']).next().filter(|line| !regex!(r"env\b|environ|config\(").is_match(line))?;
    let texts = regex!(r#"['"]([^'"]+)['"]"#).captures_iter(line).map(|found| found[1].to_owned());
    let path =
        Some(texts.collect::<Vec<_>>().join("/")).filter(|path| !path.is_empty() && path != ":memory:")?;
    Some(if path.starts_with('/') { path } else { format!("{base}{path}") })
}

fn first(pattern: &Regex, text: &str) -> Option<String> {
    Some(pattern.captures(text)?.get(1)?.as_str().to_owned())
}
