//! A YAML or JSON document as a tree whose scalars keep their spelling.
//!
//! The YAML parser gives a scalar's type or its text, whichever is asked for first, and a position only with
//! an error. So the document is read once for its shape, again for its texts, and once more to find a line.

use std::fmt;

use serde::de::{self, DeserializeSeed, IgnoredAny, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};

const MERGE_KEY: &str = "<<";

#[derive(Debug, Clone)]
pub(super) struct Node {
    pub shape: Shape,
    /// A scalar as it was written. JSON's `null` has no text.
    pub text: Option<String>,
    /// Its place in document order.
    pub number: usize,
}

#[derive(Debug, Clone)]
pub(super) enum Shape {
    Null,
    Bool(bool),
    Integer(i128),
    Float(f64),
    Text,
    List(Vec<Node>),
    Map(Vec<(Node, Node)>),
}

impl Node {
    pub fn of_yaml(text: &str) -> Result<Self, serde_norway::Error> {
        let mut root: Self = serde_norway::from_str(text)?;
        if !matches!(root.shape, Shape::Null) {
            SecondPass { node: &mut root, count: &mut 0, stop_at: None }
                .deserialize(serde_norway::Deserializer::from_str(text))?;
        }
        Ok(root)
    }

    /// The line of the node that has this number. `self` must be the root of `text`.
    pub fn line_of(&mut self, number: usize, text: &str) -> Option<usize> {
        let pass = SecondPass { node: self, count: &mut 0, stop_at: Some(number) };
        Some(pass.deserialize(serde_norway::Deserializer::from_str(text)).err()?.location()?.line())
    }

    /// The pairs of a map, with those that its `<<` keys bring in. `Err` is a `<<` value that is no map.
    pub fn entries(&self) -> Result<Vec<&(Node, Node)>, &Node> {
        let Shape::Map(pairs) = &self.shape else { return Err(self) };
        let (merges, mut entries): (Vec<_>, Vec<_>) =
            pairs.iter().partition(|(key, _)| key.text.as_deref() == Some(MERGE_KEY));
        for (_, merged) in merges {
            let sources = match &merged.shape {
                Shape::List(sources) => sources.as_slice(),
                _ => std::slice::from_ref(merged),
            };
            for source in sources {
                let mut more = source.entries()?;
                more.retain(|(key, _)| entries.iter().all(|(known, _)| known.text != key.text));
                entries.extend(more);
            }
        }
        Ok(entries)
    }

    fn new<E>(shape: Shape, text: Option<String>) -> Result<Self, E> {
        Ok(Self { shape, text, number: 0 })
    }
}

impl<'de> Deserialize<'de> for Node {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(NodeVisitor)
    }
}

struct NodeVisitor;

impl<'de> Visitor<'de> for NodeVisitor {
    type Value = Node;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("any value")
    }

    fn visit_unit<E>(self) -> Result<Node, E> {
        Node::new(Shape::Null, None)
    }

    fn visit_none<E>(self) -> Result<Node, E> {
        Node::new(Shape::Null, None)
    }

    fn visit_bool<E>(self, value: bool) -> Result<Node, E> {
        Node::new(Shape::Bool(value), Some(value.to_string()))
    }

    fn visit_i64<E: de::Error>(self, number: i64) -> Result<Node, E> {
        self.visit_i128(number.into())
    }

    fn visit_u64<E: de::Error>(self, number: u64) -> Result<Node, E> {
        self.visit_i128(number.into())
    }

    fn visit_i128<E>(self, number: i128) -> Result<Node, E> {
        Node::new(Shape::Integer(number), Some(number.to_string()))
    }

    fn visit_u128<E>(self, number: u128) -> Result<Node, E> {
        Node::new(Shape::Float(number as f64), Some(number.to_string()))
    }

    fn visit_f64<E>(self, number: f64) -> Result<Node, E> {
        Node::new(Shape::Float(number), Some(format!("{number:?}")))
    }

    fn visit_str<E>(self, text: &str) -> Result<Node, E> {
        Node::new(Shape::Text, Some(text.to_owned()))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut list: A) -> Result<Node, A::Error> {
        let items = std::iter::from_fn(|| list.next_element().transpose());
        Node::new(Shape::List(items.collect::<Result<_, _>>()?), None)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Node, A::Error> {
        let pairs = std::iter::from_fn(|| map.next_entry().transpose());
        Node::new(Shape::Map(pairs.collect::<Result<_, _>>()?), None)
    }

    fn visit_enum<A: de::EnumAccess<'de>>(self, _: A) -> Result<Node, A::Error> {
        Err(de::Error::custom("a value that begins with ! must stand in quotes"))
    }
}

/// Numbers the nodes of a document whose shape is known, and takes their texts.
struct SecondPass<'a> {
    node: &'a mut Node,
    count: &'a mut usize,
    /// The node at which to fail, so that the error gives its position.
    stop_at: Option<usize>,
}

impl SecondPass<'_> {
    fn count_node<E: de::Error>(&mut self) -> Result<(), E> {
        self.node.number = *self.count;
        *self.count += 1;
        if self.stop_at == Some(self.node.number) { Err(E::custom("found")) } else { Ok(()) }
    }
}

impl<'de> DeserializeSeed<'de> for SecondPass<'_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<(), D::Error> {
        match self.node.shape {
            Shape::List(_) | Shape::Map(_) => deserializer.deserialize_any(self),
            _ => deserializer.deserialize_str(self),
        }
    }
}

impl<'de> Visitor<'de> for SecondPass<'_> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("the same document")
    }

    fn visit_str<E: de::Error>(mut self, text: &str) -> Result<(), E> {
        self.node.text = Some(text.to_owned());
        self.count_node()
    }

    fn visit_seq<A: SeqAccess<'de>>(mut self, mut list: A) -> Result<(), A::Error> {
        self.count_node()?;
        let Shape::List(items) = &mut self.node.shape else { return IgnoredAny.visit_seq(list).map(drop) };
        for node in items {
            list.next_element_seed(SecondPass { node, count: self.count, stop_at: self.stop_at })?;
        }
        Ok(())
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut map: A) -> Result<(), A::Error> {
        self.count_node()?;
        let Shape::Map(pairs) = &mut self.node.shape else { return IgnoredAny.visit_map(map).map(drop) };
        for (key, value) in pairs {
            map.next_key_seed(SecondPass { node: key, count: self.count, stop_at: self.stop_at })?;
            map.next_value_seed(SecondPass { node: value, count: self.count, stop_at: self.stop_at })?;
        }
        Ok(())
    }
}
