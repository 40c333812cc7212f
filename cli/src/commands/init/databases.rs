//! Writes a database server's address for `app.data`, with a variable in place of its password.

use domgym_env::database::{Address, Dialect, dialect_of, passwords};

/// What a project's settings say about its server.
pub struct Server {
    /// As the framework names it.
    pub engine: String,
    pub host: Option<String>,
    pub port: Option<String>,
    pub user: Option<String>,
    pub name: Option<String>,
    pub has_password: bool,
}

impl Server {
    pub fn of(address: &str) -> Self {
        let parsed = Address::parse(address);
        let engine = match dialect_of(address) {
            Ok(Dialect::Postgres) => "postgres",
            Ok(Dialect::Mysql) => "mysql",
            _ => "",
        };
        let [user, name, schema] =
            ["user", "dbname", "schema"].map(|key| parsed.get(&[key]).map(str::to_owned));
        let name = name.map(|name| name + &schema.map(|it| format!("?schema={it}")).unwrap_or_default());
        let has_password = passwords(address).iter().any(|password| !password.is_empty());
        // A parameter overrides the host before it.
        let host = match parsed.get(&["host", "hostaddr"]).filter(|host| !host.starts_with('/')) {
            Some(host) => host.to_owned() + parsed.hosts.rfind(':').map_or("", |at| &parsed.hosts[at..]),
            None => parsed.hosts.clone(),
        };
        Self { engine: engine.into(), host: Some(host), port: None, user, name, has_password }
    }

    /// The entry if there can be one, and what the user has yet to do.
    pub fn entry(self) -> (Option<String>, Option<&'static str>) {
        let is = |words: &[&str]| words.iter().any(|word| self.engine.contains(word));
        let scheme = match (is(&["postg", "pgsql"]), is(&["mysql", "mariadb", "trilogy"])) {
            (true, _) => "postgres",
            (_, true) => "mysql",
            _ => {
                return (
                    None,
                    Some("No SQLite, PostgreSQL or MySQL database was recognised; `reset` can reset others."),
                );
            }
        };
        let host = self.host.unwrap_or_default();
        let is_local = host.is_empty()
            || url::Url::parse(&format!("http://{host}")).is_ok_and(|url| domgym_env::is_local(&url));
        if !is_local {
            return (
                None,
                Some("The database is not on a local host, so it is left out. Point the app at a test copy."),
            );
        }
        let port = self.port.map(|port| format!(":{port}")).unwrap_or_default();
        let is_plain = |text: &String| !text.contains(['$', '{']);
        let Some(name) = self.name.filter(|name| is_plain(name) && is_plain(&host)) else {
            return (None, Some("The database's address is not in the project's files: add it to `data`."));
        };
        let password = if self.has_password { ":${DB_PASSWORD}" } else { "" };
        let user = self.user.filter(is_plain).unwrap_or_default() + password;
        let at = if user.is_empty() { "" } else { "@" };
        let note = self.has_password.then_some("Set DB_PASSWORD to the database's password before a run.");
        (Some(format!("{scheme}://{user}{at}{host}{port}/{name}")), note)
    }
}
