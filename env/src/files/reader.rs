//! Reads a document as the type that is wanted: text as it was written, a number or a truth value with or
//! without quotes, and one value as a list of one.

use serde::de::value::MapAccessDeserializer;
use serde::de::{self, DeserializeOwned, DeserializeSeed, Error, IntoDeserializer, Unexpected, Visitor};

use super::error::ValueError;
use super::node::{Node, Shape};
use super::short::AS_WRITTEN;

type Result<T> = std::result::Result<T, ValueError>;

/// Top-level keys that begin so only hold anchors, as in Docker Compose.
const EXTENSION: &str = "x-";

pub(super) fn read<T: DeserializeOwned>(root: &Node) -> Result<T> {
    T::deserialize(Reader { node: root, is_root: true }).map_err(|error| error.at(root))
}

#[derive(Clone, Copy)]
struct Reader<'a> {
    node: &'a Node,
    is_root: bool,
}

fn read_inner<'de, S: DeserializeSeed<'de>>(seed: S, node: &Node) -> Result<S::Value> {
    seed.deserialize(Reader { node, is_root: false }).map_err(|error| error.at(node))
}

impl<'a> Reader<'a> {
    fn text(self) -> &'a str {
        self.node.text.as_deref().unwrap_or_default()
    }

    fn mismatch<T>(self, expected: &dyn de::Expected) -> Result<T> {
        let found = match self.node.shape {
            Shape::Null => Unexpected::Unit,
            Shape::List(_) => Unexpected::Seq,
            Shape::Map(_) => Unexpected::Map,
            _ => Unexpected::Str(self.text()),
        };
        Err(ValueError::invalid_type(found, expected))
    }

    fn pairs(self) -> Result<Pairs<'a>> {
        let mut entries = match self.node.shape {
            Shape::Null => Vec::new(),
            _ => (self.node.entries())
                .map_err(|node| ValueError::custom("`<<` takes a map, or a list of maps").at(node))?,
        };
        let is_extension = |key: &Node| key.text.as_ref().is_some_and(|key| key.starts_with(EXTENSION));
        entries.retain(|(key, _)| !(self.is_root && is_extension(key)));
        Ok(Pairs { rest: entries.into_iter(), current: None })
    }

    fn number<'de, V: Visitor<'de>>(self, visitor: V, is_whole: bool) -> Result<V::Value> {
        // Past this, a float no longer holds every whole number.
        const EXACT: f64 = (1u64 << 53) as f64;
        let text = self.text().trim();
        let parsed = || text.parse().map(Shape::Integer).or_else(|_| text.parse().map(Shape::Float));
        let shape = match self.node.shape {
            Shape::Integer(_) | Shape::Float(_) => self.node.shape.clone(),
            Shape::Text => parsed().unwrap_or(Shape::Text),
            _ => Shape::Text,
        };
        match shape {
            Shape::Integer(number) => visit_integer(visitor, number),
            Shape::Float(number) if !is_whole => visitor.visit_f64(number),
            Shape::Float(number) if number.fract() == 0.0 && number.abs() < EXACT => {
                visit_integer(visitor, number as i128)
            }
            _ => self.mismatch(&visitor),
        }
    }
}

fn visit_integer<'de, V: Visitor<'de>>(visitor: V, number: i128) -> Result<V::Value> {
    match (u64::try_from(number), i64::try_from(number)) {
        (Ok(number), _) => visitor.visit_u64(number),
        (_, Ok(number)) => visitor.visit_i64(number),
        _ => visitor.visit_f64(number as f64),
    }
}

macro_rules! forward {
    ($($method:ident),+ => |$reader:ident, $visitor:ident| $body:expr) => {$(
        fn $method<V: Visitor<'de>>(self, $visitor: V) -> Result<V::Value> {
            let $reader = self;
            $body
        }
    )+};
}

impl<'de> de::Deserializer<'de> for Reader<'_> {
    type Error = ValueError;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        match self.node.shape {
            Shape::Null => visitor.visit_unit(),
            Shape::Bool(value) => visitor.visit_bool(value),
            Shape::Integer(number) => visit_integer(visitor, number),
            Shape::Float(number) => visitor.visit_f64(number),
            Shape::Text => visitor.visit_str(self.text()),
            Shape::List(_) => self.deserialize_seq(visitor),
            Shape::Map(_) => self.deserialize_map(visitor),
        }
    }

    fn deserialize_bool<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        match self.text().trim().to_lowercase().as_str() {
            "true" | "yes" | "on" => visitor.visit_bool(true),
            "false" | "no" | "off" => visitor.visit_bool(false),
            _ => self.mismatch(&visitor),
        }
    }

    fn deserialize_str<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        match &self.node.text {
            Some(text) => visitor.visit_str(text),
            None => self.mismatch(&visitor),
        }
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        if matches!(self.node.shape, Shape::Null) { visitor.visit_none() } else { visitor.visit_some(self) }
    }

    fn deserialize_seq<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        let (nodes, is_list) = match &self.node.shape {
            Shape::List(items) => (items.as_slice(), true),
            Shape::Null => (&[][..], true),
            _ if self.is_root => return self.mismatch(&visitor),
            _ => (std::slice::from_ref(self.node), false),
        };
        let mut items = Items { nodes, taken: 0, is_list };
        let value = visitor.visit_seq(&mut items)?;
        match items.taken {
            taken if taken < nodes.len() => {
                Err(ValueError::invalid_length(nodes.len(), &format!("a list of {taken} values").as_str()))
            }
            _ => Ok(value),
        }
    }

    fn deserialize_map<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        match self.node.shape {
            Shape::Map(_) | Shape::Null => visitor.visit_map(self.pairs()?),
            _ => self.mismatch(&visitor),
        }
    }

    fn deserialize_enum<V: Visitor<'de>>(self, _: &str, _: &[&str], visitor: V) -> Result<V::Value> {
        match (&self.node.shape, &self.node.text) {
            (Shape::Map(pairs), _) if pairs.len() == 1 => {
                visitor.visit_enum(MapAccessDeserializer::new(self.pairs()?))
            }
            (_, Some(text)) => visitor.visit_enum(text.as_str().into_deserializer()),
            _ => self.mismatch(&visitor),
        }
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(self, name: &str, visitor: V) -> Result<V::Value> {
        match self.node.shape {
            Shape::Integer(_) | Shape::Float(_) if name == AS_WRITTEN => {
                visitor.visit_bytes(self.text().as_bytes())
            }
            Shape::Bool(_) if name == AS_WRITTEN => visitor.visit_str(self.text()),
            _ => visitor.visit_newtype_struct(self),
        }
    }

    fn deserialize_struct<V: Visitor<'de>>(self, _: &str, _: &[&str], visitor: V) -> Result<V::Value> {
        self.deserialize_map(visitor)
    }

    fn deserialize_tuple<V: Visitor<'de>>(self, _: usize, visitor: V) -> Result<V::Value> {
        match self.node.shape {
            Shape::List(_) => self.deserialize_seq(visitor),
            _ => self.mismatch(&visitor),
        }
    }

    forward!(deserialize_u8, deserialize_u16, deserialize_u32, deserialize_u64, deserialize_i8, deserialize_i16,
        deserialize_i32, deserialize_i64 => |reader, visitor| reader.number(visitor, true));
    forward!(deserialize_f32, deserialize_f64 => |reader, visitor| reader.number(visitor, false));
    forward!(deserialize_char, deserialize_string, deserialize_identifier
        => |reader, visitor| reader.deserialize_str(visitor));
    forward!(deserialize_ignored_any => |_reader, visitor| visitor.visit_unit());
    serde::forward_to_deserialize_any!(bytes byte_buf unit unit_struct tuple_struct);
}

struct Items<'a> {
    nodes: &'a [Node],
    taken: usize,
    /// False for one value that stands for a list.
    is_list: bool,
}

impl<'de> de::SeqAccess<'de> for Items<'_> {
    type Error = ValueError;

    fn next_element_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<Option<S::Value>> {
        let index = self.taken;
        let Some(node) = self.nodes.get(index) else { return Ok(None) };
        self.taken += 1;
        let item = read_inner(seed, node).map(Some);
        item.map_err(|error| if self.is_list { error.under(format_args!("[{index}]")) } else { error })
    }
}

struct Pairs<'a> {
    rest: std::vec::IntoIter<&'a (Node, Node)>,
    current: Option<&'a (Node, Node)>,
}

impl<'de> de::MapAccess<'de> for Pairs<'_> {
    type Error = ValueError;

    fn next_key_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<Option<S::Value>> {
        self.current = self.rest.next();
        self.current.map(|(key, _)| read_inner(seed, key)).transpose()
    }

    fn next_value_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<S::Value> {
        let (key, value) = self.current.ok_or_else(|| ValueError::custom("a value has no key"))?;
        let key = key.text.as_deref().unwrap_or("?");
        read_inner(seed, value).map_err(|error| error.under(format_args!(".{key}")))
    }
}
