//! GraphQL over HTTP, where the method and the status say nothing: a query is sent by POST, and a
//! resolver's crash comes back under a 200.

use regex::regex;
use serde_json::Value;

use crate::text::shorten;

const REQUEST_KEYS: [&str; 6] = ["query", "variables", "operationName", "extensions", "id", "documentId"];
const INTERNAL_CODES: [&str; 5] =
    ["internalservererror", "internalerror", "internal", "unexpected", "servererror"];

/// The operations of one request. A batch has several.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Operations {
    pub names: Vec<String>,
    /// False for a persisted operation too, whose text is not sent.
    pub only_read: bool,
}

/// An error in an answer.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Failure {
    pub message: String,
    /// Whether the server broke, as opposed to refusing.
    pub is_internal: bool,
}

impl Operations {
    /// `None` if `body` is no GraphQL request.
    pub fn in_body(body: &str) -> Option<Self> {
        if !body.contains("query") && !body.contains("operationName") {
            return None;
        }
        let json: Value = serde_json::from_str(body).ok()?;
        let operations: Vec<_> = each(&json).iter().map(operation).collect::<Option<_>>()?;
        let only_read = operations.iter().all(|(_, reads)| *reads);
        let names = operations.iter().filter_map(|(name, _)| Some(shorten(name.as_ref()?, 80))).collect();
        (!operations.is_empty()).then_some(Self { names, only_read })
    }

    /// The same for a query that is sent by GET.
    pub fn in_address(address: &str) -> Option<Self> {
        let url = url::Url::parse(Some(address).filter(|it| it.contains("query=") || it.contains("Name="))?)
            .ok()?;
        let request = url.query_pairs().map(|(name, value)| (name.into_owned(), Value::from(value)));
        let (name, _) = operation(&Value::Object(request.collect()))?;
        Some(Self { names: name.into_iter().collect(), only_read: true })
    }
}

/// The worst of the errors in an answer.
pub(crate) fn failure_in(body: &str) -> Option<Failure> {
    let json: Value = serde_json::from_str(Some(body).filter(|body| body.contains("\"errors\""))?).ok()?;
    let errors = each(&json).iter().filter_map(|result| result["errors"].as_array()).flatten();
    errors.filter_map(failure).min_by_key(|failure| !failure.is_internal)
}

fn each(json: &Value) -> &[Value] {
    json.as_array().map_or(std::slice::from_ref(json), Vec::as_slice)
}

/// Its name, and whether it only reads.
fn operation(request: &Value) -> Option<(Option<String>, bool)> {
    if !request.as_object()?.keys().all(|key| REQUEST_KEYS.contains(&key.as_str())) {
        return None;
    }
    let given = request["operationName"].as_str().map(str::to_owned);
    let Some(document) = request["query"].as_str() else { return Some((Some(given?), false)) };
    // Strings and comments, which may hold any word, and then the names and brackets.
    let token = regex!(r#"(?s)""".*?"""|"(?:[^"\\]|\\.)*"|#[^\n\r]*|[_A-Za-z][_0-9A-Za-z]*|[{}()]"#);
    let tokens = token.find_iter(document).map(|it| it.as_str()).filter(|it| !it.starts_with(['"', '#']));
    let (mut depth, mut outer, mut first_field) = (0, Vec::new(), None);
    for token in tokens {
        match token {
            "{" | "(" => {
                outer.extend((depth == 0).then_some(token));
                depth += 1;
            }
            "}" | ")" => depth -= 1,
            _ if depth == 0 => outer.push(token),
            _ => first_field = first_field.or((outer.last() == Some(&"{")).then_some(token)),
        }
    }
    let is_keyword = |word: &&str| ["query", "mutation", "subscription"].contains(word);
    let begins_well =
        outer.first().is_some_and(|first| is_keyword(first) || ["{", "fragment"].contains(first));
    let first_field = first_field.filter(|_| begins_well && depth == 0)?;
    let named =
        outer.iter().skip_while(|word| !is_keyword(word)).nth(1).filter(|it| !["{", "("].contains(it));
    Some((given.or(Some((*named.unwrap_or(&first_field)).to_owned())), !outer.contains(&"mutation")))
}

fn failure(error: &Value) -> Option<Failure> {
    let message = error["message"].as_str()?;
    let codes = ["code", "classification", "errorType", "category"].map(|key| &error["extensions"][key]);
    let codes: Vec<_> =
        codes.iter().filter_map(|code| Some(code.as_str()?.to_lowercase().replace(['_', '-'], ""))).collect();
    let says_internal = codes.iter().any(|code| INTERNAL_CODES.contains(&code.as_str()));
    // What servers put in place of a crash's message, and what runtimes say when they are not masked.
    let crash = regex!(
        "(?i)^(unexpected (execution )?error|internal (server |system )?error|internal_error for)\
         |cannot (read|set) propert|is not a function|is not defined|is not iterable|cannot return null for\
         |object has no attribute|object is not (subscriptable|callable|iterable)|undefined method\
         |nullpointerexception|nil pointer|division by zero|index out of range\
         |invalid `prisma\\.|sqlite_|sqlstate|no such (table|column)|(column|relation) .* does not exist\
         |violates .* constraint|invalid input syntax|econnrefused"
    );
    // Apollo gives the internal code to any error that has none, the app's own refusals included.
    let refusal = regex!(
        "(?i)authori[sz]|authentic|forbidden|denied|permission|not allowed|log(ged)? ?in|invalid|incorrect\
         |wrong (user|pass)|already|taken|required|not found|no such|must|too (long|short|many)|empty\
         |not match|out of stock|sold out|insufficient|not enough|expired|please|\\byour?\\b|at (least|most)"
    );
    let is_internal = (crash.is_match(message) && (says_internal || codes.is_empty()))
        || (says_internal && !refusal.is_match(message));
    Some(Failure { message: shorten(message, 200), is_internal })
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use serde_json::json;

    use super::*;

    fn read(body: Value) -> Option<(String, bool)> {
        Operations::in_body(&body.to_string()).map(|it| (it.names.join(" "), it.only_read))
    }

    #[test]
    fn only_a_document_without_a_mutation_is_a_read() {
        for (query, name, only_read) in [
            ("{ orders { id } }", "orders", true),
            (
                "# mutation\nquery Find($w: String = \"} mutation {\") { find(w: $w) { mutation } }",
                "Find",
                true,
            ),
            ("fragment F on Order { id } query Orders { orders { ...F } }", "Orders", true),
            ("mutation ($id: ID) { remove(id: $id) }", "remove", false),
            ("query A { a } mutation B { b }", "A", false),
        ] {
            assert_eq!(read(json!({"query": query})), Some((name.into(), only_read)), "{query}");
        }
        assert_eq!(read(json!([{"query": "{a}"}, {"query": "mutation {b}"}])), Some(("a b".into(), false)));
        assert_eq!(read(json!({"operationName": "Kept", "extensions": {}})), Some(("Kept".into(), false)));
    }

    #[test]
    fn other_requests_with_a_query_are_not_graphql() {
        for body in [
            json!({"query": "red shoes"}),
            json!({"query": "{a}", "save": true}),
            json!({"query": "query {"}),
        ] {
            assert_eq!(read(body), None);
        }
    }

    #[test]
    fn a_crash_is_told_from_a_refusal() {
        for (message, extensions, is_internal) in [
            ("Unexpected error.", json!({"code": "INTERNAL_SERVER_ERROR"}), true),
            ("connection lost", json!({"classification": "INTERNAL_ERROR"}), true),
            ("'NoneType' object has no attribute 'token'", Value::Null, true),
            (
                "Cannot read properties of null (reading 'author')",
                json!({"code": "INTERNAL_SERVER_ERROR"}),
                true,
            ),
            ("no such table: orders", json!({"code": "INTERNAL_SERVER_ERROR"}), true),
            ("Passwords do not match", json!({"code": "INTERNAL_SERVER_ERROR"}), false),
            ("Not authorized", json!({"code": "INTERNAL_SERVER_ERROR"}), false),
            ("Variable \"$a\" is not defined", json!({"code": "GRAPHQL_VALIDATION_FAILED"}), false),
            ("That name is too odd", Value::Null, false),
        ] {
            let body = json!({"errors": [{"message": message, "extensions": extensions}]}).to_string();
            assert_eq!(failure_in(&body).map(|it| it.is_internal), Some(is_internal), "{message}");
        }
        assert_eq!(failure_in(r#"{"data": {"errors": [{"message": "Unexpected error."}]}}"#), None);
    }

    proptest! {
        #![proptest_config(crate::testing::seeded())]

        #[test]
        fn no_argument_or_comment_hides_a_mutation(text in "[a-z{}()\"#\\\\ ]{0,12}") {
            let query = format!("# {text}\nquery A {{ a(b: {}) }} mutation B {{ c }}", json!(text));
            prop_assert_eq!(read(json!({"query": query})), Some(("A".into(), false)));
        }
    }
}
