//! Looks up places in a source map (ECMA-426), and names its sources as findings show them.

use rustc_hash::FxHashSet;
use serde_json::Value;
use sourcemap::DecodedMap;
use url::Url;

use crate::address::local_part;
use crate::driver::BrowserSource;
use crate::driver::chromium::protocol::items;
use crate::driver::scripts::line_starts;
use crate::page::{FileLines, Lines};

#[derive(Debug)]
pub(crate) struct SourceMap {
    map: sourcemap::SourceMap,
    /// For each source, its name and whether it is a library's.
    sources: Vec<(String, bool)>,
}

/// A place in a source file. Lines and columns count from 0.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) struct Origin<'a> {
    pub file: &'a str,
    /// The file's text, if the map holds it.
    pub content: Option<&'a str>,
    pub line: u32,
    pub column: u32,
    pub is_library: bool,
}

impl SourceMap {
    /// The address that a script's last comment gives for its map.
    pub fn address_in(script: &str) -> Option<&str> {
        let (_, rest) = script.rsplit_once("//# sourceMappingURL=")?;
        rest.split_whitespace().next()
    }

    /// Reads a map whose sources are named relative to `base`.
    pub fn parse(json: &str, base: &Url) -> Option<Self> {
        // A server may put `)]}'` in front.
        let mut json = serde_json::from_str(&json[json.find('{')?..]).ok()?;
        normalise(&mut json)?;
        let map = match sourcemap::decode_slice(json.to_string().as_bytes()).ok()? {
            DecodedMap::Regular(map) => map,
            DecodedMap::Index(index) => index.flatten().ok()?,
            DecodedMap::Hermes(map) => (*map).clone(),
        };
        let ignored: FxHashSet<_> = map.ignore_list().collect();
        let describe = |(index, source)| {
            let (name, is_library) = source_name(source, base);
            (name, is_library || ignored.contains(&index))
        };
        let sources = (0..).zip(map.sources()).map(describe).collect();
        Some(Self { map, sources })
    }

    /// The app's own sources of `script`, given for each of its UTF-16 units whether it has run.
    pub fn covered_sources(&self, script: &str, ran: &[bool]) -> Vec<BrowserSource> {
        let starts = line_starts(script);
        let mut lines: Vec<Vec<(u32, bool)>> = vec![Vec::new(); self.sources.len()];
        for token in self.map.tokens() {
            let start = starts.get(token.get_dst_line() as usize);
            let has_run = start.and_then(|start| ran.get(start + token.get_dst_col() as usize));
            if let Some((lines, has_run)) = lines.get_mut(token.get_src_id() as usize).zip(has_run) {
                lines.push((token.get_src_line().saturating_add(1), *has_run));
            }
        }
        let source = |(index, lines): (usize, Vec<(u32, bool)>)| {
            let (name, is_library) = &self.sources[index];
            let text = self.map.get_source_contents(index as u32);
            let mapped: Lines = lines.iter().map(|(line, _)| *line).collect();
            let runnable = text.map(|text| mapped.within(&Lines::of_code(text))).unwrap_or(mapped);
            let ran: Lines = lines.iter().filter(|(_, has_run)| *has_run).map(|(line, _)| *line).collect();
            let lines = FileLines { ran: ran.within(&runnable), runnable };
            let is_wanted = !is_library && !lines.runnable.is_empty();
            is_wanted.then(|| BrowserSource { name: name.clone(), text: text.map(str::to_owned), lines })
        };
        lines.into_iter().enumerate().filter_map(source).collect()
    }

    pub fn look_up(&self, line: u32, column: u32) -> Option<Origin<'_>> {
        let token = self.map.lookup_token(line, column).filter(|token| token.get_dst_line() == line)?;
        // Of several segments at one place the last counts, as in browsers. The library gives the first.
        let mut later = self.map.tokens();
        later.seek(line, column);
        let token = later.take_while(|next| next.get_dst() == token.get_dst()).last().unwrap_or(token);
        let (file, is_library) = self.sources.get(token.get_src_id() as usize)?;
        let (content, (line, column)) = (self.map.get_source_contents(token.get_src_id()), token.get_src());
        Some(Origin { file, content, line, column, is_library: *is_library })
    }
}

/// Covers two points that the library does not: the name that `ignoreList` had before the standard, and that
/// `sourceRoot` also stands before a source that begins with a slash.
fn normalise(map: &mut Value) -> Option<()> {
    let map = map.as_object_mut()?;
    let lists = ["ignoreList", "x_google_ignoreList"].map(|name| map.remove(name).unwrap_or_default());
    map.insert("ignoreList".into(), lists.iter().flat_map(items).cloned().collect());
    if let Some(Value::String(root)) = map.remove("sourceRoot").filter(|root| root != "") {
        let root = root.strip_suffix('/').unwrap_or(&root);
        for source in map.get_mut("sources").and_then(Value::as_array_mut).into_iter().flatten() {
            *source = format!("{root}/{}", source.as_str().unwrap_or_default()).into();
        }
    }
    let mut sections = map.get_mut("sections").and_then(Value::as_array_mut).into_iter().flatten();
    sections.try_for_each(|section| normalise(section.get_mut("map")?))
}

/// The path that a source goes by, and whether it lies among the installed packages.
fn source_name(source: &str, base: &Url) -> (String, bool) {
    let url = base.join(source);
    let name = url.as_ref().map_or(source, |url| local_part(url.as_str()));
    // webpack may name an evaluated module by its path on the machine that built it.
    let layered = base.path().strip_prefix("/(").and_then(|rest| rest.split_once(')'));
    let module = layered.map_or(base.path(), |(_layer, path)| path);
    let path = if base.scheme() == "webpack-internal" && name.ends_with(module) { module } else { name };
    (path.split('?').next().unwrap_or_default().to_owned(), name.contains("node_modules/"))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn parse(json: &str) -> Option<SourceMap> {
        SourceMap::parse(json, &Url::parse("http://a:1/dist/app.js.map").unwrap())
    }

    #[test]
    fn a_place_belongs_to_the_segment_before_it_on_its_line() {
        let sources = r#"["../src/a.ts", "webpack://shop/./node_modules/b.js?9f"]"#;
        let map = parse(&format!(r#"{{"sources": {sources}, "mappings": "AAAA,gBAEG,E;ECDD"}}"#)).unwrap();
        assert_eq!(
            map.look_up(0, 17),
            Some(Origin { file: "/src/a.ts", content: None, line: 2, column: 3, is_library: false })
        );
        let library =
            Origin { file: "/node_modules/b.js", content: None, line: 1, column: 2, is_library: true };
        assert_eq!(map.look_up(1, 9), Some(library));
        assert_eq!((map.look_up(0, 18), map.look_up(1, 1), map.look_up(2, 0)), (None, None, None));
    }

    #[test]
    fn libraries_are_listed_under_either_name_or_both() {
        for lists in [r#""x_google_ignoreList": [0]"#, r#""ignoreList": [0], "x_google_ignoreList": [0]"#] {
            let map =
                format!(r#"{{"sources": ["a"], "sourcesContent": ["f()"], "mappings": "AAAA", {lists}}}"#);
            let map = parse(&map).unwrap();
            assert_eq!(map.look_up(0, 0).map(|it| (it.is_library, it.content)), Some((true, Some("f()"))));
        }
    }

    #[test]
    fn an_evaluated_module_is_named_alike_on_any_machine() {
        for address in ["webpack-internal:///./src/a.js", "webpack-internal:///(browser)/./src/a.js"] {
            let json = r#"{"sources": ["/home/ann/shop/src/a.js"], "mappings": "AAAA"}"#;
            let map = SourceMap::parse(json, &Url::parse(address).unwrap()).unwrap();
            assert_eq!(map.look_up(0, 0).unwrap().file, "/src/a.js");
        }
    }

    #[test]
    fn sections_are_moved_by_their_offset() {
        let section = |line, file| {
            let map = format!(r#"{{"sources": ["{file}"], "mappings": "AACA"}}"#);
            format!(r#"{{"offset": {{"line": {line}, "column": 4}}, "map": {map}}}"#)
        };
        let map = parse(&format!(r#"{{"sections": [{}, {}]}}"#, section(0, "a"), section(7, "b"))).unwrap();
        assert_eq!(map.look_up(7, 5).map(|origin| (origin.file, origin.line)), Some(("/dist/b", 1)));
    }
    #[test]
    fn a_root_stands_before_every_source_and_a_prefix_is_skipped() {
        for (prefix, source) in [(")]}'\n", "a.ts"), (")]}'", "/a.ts"), ("\u{feff}", "a.ts")] {
            let json =
                format!(r#"{prefix}{{"sourceRoot": "/src/", "sources": ["{source}"], "mappings": "AAAA"}}"#);
            assert_eq!(parse(&json).unwrap().look_up(0, 0).unwrap().file, format!("/src/{source}"));
        }
    }

    #[test]
    fn the_last_segment_at_one_place_counts() {
        let map = parse(r#"{"sources": ["a"], "mappings": "AAAA,AACA,AACA,IACA"}"#).unwrap();
        assert_eq!([0, 1, 4].map(|column| map.look_up(0, column).unwrap().line), [2, 2, 3]);
    }

    #[test]
    fn a_section_keeps_its_libraries() {
        let map = r#"{"sources": ["a", "b"], "mappings": "AAAA,ECAA", "x_google_ignoreList": [1]}"#;
        let map =
            parse(&format!(r#"{{"sections": [{{"offset": {{"line": 1, "column": 0}}, "map": {map}}}]}}"#))
                .unwrap();
        assert_eq!([0, 2].map(|column| map.look_up(1, column).unwrap().is_library), [false, true]);
    }

    #[test]
    fn a_damaged_or_oversized_map_gives_no_place() {
        let huge = "g".repeat(100_000);
        let far = r#"{"line": 4294967295, "column": 4294967295}"#;
        for json in [
            format!(r#"{{"sources": ["a"], "mappings": "{huge}B"}}"#),
            format!(
                r#"{{"sections": [{{"offset": {far}, "map": {{"sources": ["a"], "mappings": "AAAA"}}}}]}}"#
            ),
            r#"{"sections": [7], "sourceRoot": 1}"#.into(),
            r#"{"sources": [], "mappings": "AAAA", "ignoreList": [9]}"#.into(),
            r#"{"sections":[{"map":"#.repeat(10_000),
        ] {
            assert!(parse(&json).is_none_or(|map| map.look_up(0, 0).is_none()), "{json:.60}");
        }
    }

    proptest! {
        #![proptest_config(crate::testing::seeded())]

        #[test]
        fn any_mappings_give_a_known_source_or_nothing(mappings in "[ACDg/9,;!]{0,40}", column in 0..40u32) {
            let map = parse(&format!(r#"{{"sources": ["a"], "mappings": "{mappings}"}}"#));
            let origin = map.as_ref().and_then(|map| map.look_up(0, column));
            prop_assert!(origin.is_none_or(|origin| origin.file == "/dist/a"));
        }
    }
}
