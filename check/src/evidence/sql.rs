//! Finds the `:name` parameters of a query, and refuses one that writes.
//!
//! This gives an early and clear answer. What protects the data is the read-only connection.

use std::sync::LazyLock;

pub use domgym_env::database::Dialect;
use regex::Regex;

const READING: [&str; 4] = ["SELECT", "WITH", "VALUES", "TABLE"];
const WRITING: [&str; 5] = ["INSERT", "UPDATE", "DELETE", "MERGE", "INTO"];

/// A query with the dialect's own placeholders.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Query {
    pub text: String,
    /// For each placeholder, in order.
    pub names: Vec<String>,
}

fn tokens(string: &str, comment: &str) -> Regex {
    let parts = [
        format!(r"(?<comment>--[^\n]*|/\*(?s:.*?)\*/{comment})"),
        format!(r#"{string}|"[^"]*"|`[^`]*`|::|\.\w+|\w+\s*\(|:[0-9]"#),
        r":(?<name>\w+(?:\.\w+)?)|(?<word>\w+)|(?s:.)".to_owned(),
    ];
    Regex::new(&parts.join("|")).expect("a fixed pattern")
}

static STANDARD: LazyLock<Regex> =
    LazyLock::new(|| tokens(r"\b[Ee]'(?:[^'\\]|\\.)*'|'[^']*'|\$\$(?s:.*?)\$\$", ""));
static MYSQL: LazyLock<Regex> =
    LazyLock::new(|| tokens(r#"'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*""#, r"|#[^\n]*"));

impl Query {
    pub fn parse(sql: &str, dialect: Dialect) -> Result<Self, String> {
        if sql.contains("${") {
            return Err(
                "values are bound to a query, not written into it: use :name instead of ${name}".into()
            );
        }
        let mut query = Self { text: String::new(), names: Vec::new() };
        let (mut has_begun, mut has_ended) = (false, false);
        for token in if dialect == Dialect::Mysql { &MYSQL } else { &STANDARD }.captures_iter(sql) {
            let text = &token[0];
            // MySQL runs what stands in some comments, so none is passed on.
            if token.name("comment").is_some() || text.trim().is_empty() || text == ";" {
                has_ended |= text == ";";
                query.text.push(' ');
                continue;
            }
            let word = text.trim_end_matches('(').trim_end().to_uppercase();
            if has_ended {
                return Err("only one statement may be given".into());
            }
            let is_writing = token.name("word").is_some() && WRITING.contains(&word.as_str());
            if is_writing || (!has_begun && text != "(" && !READING.contains(&word.as_str())) {
                let word = domgym_env::text::printable(&word);
                return Err(format!("{word} is refused: evidence is only read, with SELECT"));
            }
            has_begun |= text != "(";
            query.names.extend(token.name("name").map(|name| name.as_str().to_owned()));
            match (token.name("name"), dialect) {
                (None, _) => query.text += text,
                (Some(_), Dialect::Postgres) => query.text += &format!("${}", query.names.len()),
                (Some(_), _) => query.text.push('?'),
            }
        }
        if has_begun { Ok(query) } else { Err("the query is empty".into()) }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn parameters_are_found_outside_strings_comments_and_casts() {
        let sql = "select a::text, ':no', t.update, insert('a', 1, 1, 'b') /* :no */ from t where a = :order.id or b = :名;";
        let query = Query::parse(sql, Dialect::Postgres).unwrap();
        assert_eq!(query.names, ["order.id", "名"]);
        assert!(query.text.ends_with("where a = $1 or b = $2 "), "{}", query.text);
        assert_eq!(Query::parse(r"select 'it\'s :no', :a # :no", Dialect::Mysql).unwrap().names, ["a"]);
    }

    #[test]
    fn whatever_is_not_one_select_is_refused() {
        for sql in [
            "delete from t",
            "/* select */ Drop table t",
            "select 1; select 2",
            "with gone as (delete from t returning a) select * from gone",
            "select a from t into outfile '/tmp/a'",
            "pragma query_only = off",
            "select ${a}",
            " -- nothing",
        ] {
            assert!(Query::parse(sql, Dialect::Sqlite).is_err(), "{sql}");
        }
        assert_eq!(
            Query::parse("select 1 /*! into outfile 'a' */", Dialect::Mysql).unwrap().text.trim(),
            "select 1"
        );
    }

    proptest! {
        #![proptest_config(crate::testing::seeded())]

        #[test]
        fn a_string_may_hold_anything(text in "(delete|into|[;:a /*#'\"-]){0,12}") {
            let sql = format!("select '{}', :a", text.replace('\'', "''"));
            for dialect in [Dialect::Sqlite, Dialect::Mysql] {
                let query = Query::parse(&sql, dialect).unwrap();
                prop_assert_eq!(query.text, format!("{}?", sql.strip_suffix(":a").unwrap()));
            }
        }
    }
}
