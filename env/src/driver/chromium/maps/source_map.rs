//! Looks up places in a source map (ECMA-426). Only look-up is needed, which is a page of code.

use serde::Deserialize;
use url::Url;

use crate::address::local_part;

#[derive(Debug, Default)]
pub(crate) struct SourceMap {
    sources: Vec<Source>,
    /// In order: a line and column of the script, and the source, line and column that it came from.
    segments: Vec<([u32; 2], Option<[u32; 3]>)>,
}

#[derive(Debug)]
struct Source {
    name: String,
    content: Option<String>,
    is_library: bool,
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

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Written {
    source_root: Option<String>,
    sources: Vec<Option<String>>,
    sources_content: Option<Vec<Option<String>>>,
    ignore_list: Vec<usize>,
    /// The same, under the name that it had before the standard. A map may have both.
    #[serde(rename = "x_google_ignoreList")]
    google_ignore_list: Vec<usize>,
    mappings: String,
    sections: Vec<Section>,
}

#[derive(Deserialize)]
struct Section {
    offset: Offset,
    map: Written,
}

#[derive(Default, Deserialize)]
struct Offset {
    line: u32,
    column: u32,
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
        let written = serde_json::from_str(&json[json.find('{')?..]).ok()?;
        let mut map = Self::default();
        map.add(written, Offset::default(), base)?;
        map.segments.sort_by_key(|(place, _)| *place);
        Some(map)
    }

    pub fn look_up(&self, line: u32, column: u32) -> Option<Origin<'_>> {
        let after = self.segments.partition_point(|(place, _)| *place <= [line, column]);
        let (_, origin) = self.segments[..after].last().filter(|(place, _)| place[0] == line)?;
        let [source, line, column] = (*origin)?;
        let Source { name, content, is_library } = self.sources.get(source as usize)?;
        Some(Origin { file: name, content: content.as_deref(), line, column, is_library: *is_library })
    }

    fn add(&mut self, written: Written, offset: Offset, base: &Url) -> Option<()> {
        // Source, line and column run on through the map, and the script's column through each line.
        let mut origin = [self.sources.len() as u32, 0, 0];
        let root = written.source_root.filter(|root| !root.is_empty());
        let root =
            root.map(|root| format!("{}/", root.strip_suffix('/').unwrap_or(&root))).unwrap_or_default();
        let mut contents = written.sources_content.into_iter().flatten();
        for (index, source) in written.sources.into_iter().enumerate() {
            let name = format!("{root}{}", source.unwrap_or_default());
            let name = base.join(&name).map_or(name, |url| local_part(url.as_str()).to_owned());
            // webpack may name an evaluated module by its path on the machine that built it.
            let module = Some(base.path()).filter(|_| base.scheme() == "webpack-internal");
            let module = module.map(|path| {
                path.strip_prefix("/(")
                    .and_then(|rest| rest.split_once(')'))
                    .map_or(path, |(_layer, path)| path)
            });
            let is_library = name.contains("node_modules/");
            let name = module.filter(|path| name.ends_with(path)).map_or(name, str::to_owned);
            let is_listed =
                written.ignore_list.contains(&index) || written.google_ignore_list.contains(&index);
            self.sources.push(Source {
                name: name.split('?').next().unwrap_or_default().to_owned(),
                content: contents.next().flatten(),
                is_library: is_listed || is_library,
            });
        }
        for (index, segments) in written.mappings.split(';').enumerate() {
            let line = offset.line.checked_add(index as u32)?;
            let mut column = if index == 0 { offset.column } else { 0 };
            for segment in segments.split(',').filter(|segment| !segment.is_empty()) {
                let changes = numbers(segment)?;
                column = column.checked_add_signed(*changes.first()?)?;
                for (value, change) in origin.iter_mut().zip(&changes[1..]) {
                    *value = value.checked_add_signed(*change)?;
                }
                self.segments.push(([line, column], (changes.len() >= 4).then_some(origin)));
            }
        }
        written.sections.into_iter().try_for_each(|section| self.add(section.map, section.offset, base))
    }
}

/// Reads base 64 digits of five bits each, lowest first, whose sixth bit says that more follow.
fn numbers(segment: &str) -> Option<Vec<i32>> {
    const DIGITS: &str = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    let (mut numbers, mut value, mut shift) = (Vec::new(), 0u64, 0);
    for digit in segment.chars() {
        let digit = DIGITS.find(digit)? as u64;
        value |= (digit & 31).checked_shl(shift)?;
        shift += 5;
        if digit < 32 {
            let size = i32::try_from(value >> 1).ok()?;
            numbers.push(if value & 1 == 1 { -size } else { size });
            (value, shift) = (0, 0);
        }
    }
    Some(numbers)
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

    proptest! {
        #![proptest_config(crate::testing::seeded())]

        #[test]
        fn any_mappings_give_a_known_source_or_nothing(mappings in "[ACDg/9,;!]{0,40}", column in 0..40u32) {
            let map = parse(&format!(r#"{{"sources": ["a"], "mappings": "{mappings}"}}"#)).unwrap_or_default();
            prop_assert!(map.look_up(0, column).is_none_or(|origin| origin.file == "/dist/a"));
        }
    }
}
