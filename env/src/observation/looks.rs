//! The columns for how a node looks, and for whether that is as the goal describes.

use super::row::Row;
use super::terms::Term;
use super::tree::Tree;
use super::vectors::Vector;
use crate::page::{Looks, Node, NodeKind, Page, Shape};

const PICTURE_WIDTH: usize = 8;
/// Words of other languages stand for the nearest of these, if that is very near.
const TRANSLATED: &str =
    "red green blue yellow orange purple pink black white gray circle triangle rectangle small large";
const LEAST_TRANSLATION_SIMILARITY: f32 = 0.7;
/// From here on, two colours have nothing in common. The greatest distance is 441.
const FAR_COLOR: f32 = 160.0;
const FAR_HUE: f32 = 45.0;
/// Things are large or small only if some others are this much smaller or larger.
const LEAST_SIZE_RATIO: f32 = 1.3;

/// What the goal says that something looks like.
#[derive(Debug, Default)]
pub(super) struct Description<'a> {
    color: Option<[u8; 3]>,
    form: Option<Form>,
    is_large: Option<bool>,
    /// A single character.
    glyph: Option<&'a str>,
    /// The least and the greatest size of the figures of drawings.
    sizes: Option<(f32, f32)>,
}

#[derive(Debug, Clone, Copy, PartialEq)]
enum Form {
    Shape(Option<Shape>),
    Letter,
    Digit,
}

/// For each part of a description, 1 if a node agrees, -1 if not, and 0 if either has nothing to say.
#[derive(Debug, Default)]
struct Agreement {
    color: f32,
    hue: f32,
    form: f32,
    size: f32,
    glyph: f32,
}

impl<'a> Description<'a> {
    pub fn new(terms: &[Term<'a>], tree: &Tree) -> Self {
        let sizes = figures(tree).map(size_of).map(|size| (size, size));
        Self { sizes: sizes.reduce(|a, b| (a.0.min(b.0), a.1.max(b.1))), ..Self::default() }.like(terms)
    }

    pub fn has_figures(&self) -> bool {
        self.sizes.is_some()
    }

    /// What `terms` say of the same figures. Of several words for one thing, the last counts.
    pub fn like<'t>(&self, terms: &[Term<'t>]) -> Description<'t> {
        let mut all = Description { sizes: self.sizes, ..Description::default() };
        for term in terms {
            let word = translated(&term.key);
            let color = csscolorparser::NAMED_COLORS.get(word.into());
            let form = form_of(word).or_else(|| form_of(word.strip_suffix('s')?));
            let is_large = match word {
                "large" | "big" | "largest" | "biggest" => Some(true),
                "small" | "little" | "tiny" | "smallest" => Some(false),
                _ => None,
            };
            let singular = term.text.strip_suffix('s').filter(|rest| !rest.is_empty()).unwrap_or(term.text);
            if color.is_some() || form.is_some() || is_large.is_some() {
                // What came before was an article.
                all.glyph = None;
            } else if singular.len() == 1 && (!term.is_minor() || term.key == "a" || term.key == "i") {
                all.glyph = Some(singular);
            }
            (all.color, all.form, all.is_large) =
                (color.copied().or(all.color), form.or(all.form), is_large.or(all.is_large));
        }
        all
    }

    /// How many figures of drawings fit it, if it describes anything and there are any.
    pub fn count_fits(&self, page: &Page, tree: &Tree) -> Option<usize> {
        let says_something =
            self.color.is_some() || self.form.is_some() || self.is_large.is_some() || self.glyph.is_some();
        let fitting = figures(tree).filter(|node| self.agreement(node, text_of(page, node)).fits());
        (says_something && self.sizes.is_some()).then(|| fitting.count())
    }

    pub fn write(&self, row: &mut Row, node: Option<&Node>, text: &str) {
        let looks = node.and_then(|node| node.looks).unwrap_or_default();
        for (group, color) in [("looks.color", looks.color), ("looks.background", looks.background)] {
            let channels =
                color.map_or([0.0; 3], |color| color.map(|channel| f32::from(channel) / 127.5 - 1.0));
            ["red", "green", "blue"]
                .into_iter()
                .zip(channels)
                .for_each(|(name, it)| row.member(group, name, it));
        }
        row.flag("looks.background.present", looks.background.is_some());
        row.share("looks.font_size", looks.font_size, 40.0);
        let [_, _, width, height] = node.map(|node| node.rect).unwrap_or_default();
        row.number("looks.size", (width * height).sqrt().ln_1p() / 7.0);
        row.number("looks.relative_size", node.map_or(0.0, |node| self.relative_size(node)));
        row.share("looks.aspect", width - height, width + height);
        let Looks { bold, italic, underlined, struck, bordered, .. } = looks;
        let emphasis = [("bold", bold), ("italic", italic), ("underlined", underlined), ("struck", struck)];
        row.flags("looks", emphasis.into_iter().chain([("bordered", bordered)]));
        row.flags("looks.shape", Shape::ALL.iter().map(|shape| (shape.name(), looks.shape == Some(*shape))));
        let picture = node.map_or("", |node| &node.picture).split(|c: char| !c.is_alphanumeric());
        row.words("looks.picture", PICTURE_WIDTH, picture.filter(|word| !word.is_empty()));

        let agreement = node.map(|node| self.agreement(node, text)).unwrap_or_default();
        row.number("described.color", agreement.color);
        row.number("described.hue", agreement.hue);
        row.number("described.shape", agreement.form);
        row.number("described.size", agreement.size);
        row.number("described.glyph", agreement.glyph);
        row.flag("described.fits", agreement.fits());
    }

    fn agreement(&self, node: &Node, text: &str) -> Agreement {
        let Some(looks) = node.looks else { return Agreement::default() };
        let sign = |agrees: bool| if agrees { 1.0 } else { -1.0 };
        let closeness = |distance: fn([u8; 3], [u8; 3]) -> f32| {
            let own = [looks.color, looks.background].into_iter().flatten();
            let distances = own.filter_map(|own| Some(distance(own, self.color?)));
            distances.reduce(f32::min).map_or(0.0, |distance| 1.0 - 2.0 * distance.min(1.0))
        };
        let glyph = Some(text).filter(|text| looks.shape.is_none() && text.chars().count() == 1);
        let is_form = |form| match form {
            Form::Shape(None) => looks.shape.is_some(),
            Form::Shape(shape) => looks.shape == shape,
            Form::Letter => glyph.is_some_and(|glyph| glyph.starts_with(char::is_alphabetic)),
            Form::Digit => glyph.is_some_and(|glyph| glyph.starts_with(char::is_numeric)),
        };
        Agreement {
            color: closeness(color_distance),
            hue: closeness(hue_distance),
            form: self.form.map_or(0.0, |form| sign(is_form(form))),
            size: self.is_large.map_or(0.0, |is_large| sign(is_large) * self.relative_size(node)),
            glyph: self.glyph.map_or(0.0, |wanted| sign(glyph == Some(wanted))),
        }
    }

    /// From -1 for the smallest figure to 1 for the largest.
    fn relative_size(&self, node: &Node) -> f32 {
        let sizes = self.sizes.filter(|(least, most)| *most > least * LEAST_SIZE_RATIO);
        sizes.map_or(0.0, |(least, most)| {
            (2.0 * (size_of(node) - least) / (most - least) - 1.0).clamp(-1.0, 1.0)
        })
    }
}

impl Agreement {
    fn fits(&self) -> bool {
        let parts = [self.color, self.form, self.size, self.glyph];
        parts.iter().all(|part| *part >= 0.0) && parts.iter().any(|part| *part > 0.0)
    }
}

fn figures<'t>(tree: &'t Tree) -> impl Iterator<Item = &'t Node> {
    let drawn =
        tree.nodes.iter().zip(&tree.places).filter(|(_, place)| place.inside(NodeKind::Drawing).is_some());
    drawn.map(|(node, _)| node).filter(|node| node.looks.is_some())
}

fn text_of<'p>(page: &'p Page, node: &'p Node) -> &'p str {
    node.control.and_then(|index| page.controls.get(index)).map_or(&node.text, |control| &control.name)
}

fn size_of(node: &Node) -> f32 {
    node.looks
        .map(|looks| looks.font_size)
        .filter(|size| *size > 0.0)
        .unwrap_or(node.rect[2].max(node.rect[3]))
}

fn translated(word: &str) -> &str {
    if word.is_ascii() {
        return word;
    }
    let own = Vector::of([word]);
    let rated = TRANSLATED.split(' ').map(|english| (english, Vector::of([english]).similarity(&own)));
    let near = rated.filter(|(_, similarity)| *similarity >= LEAST_TRANSLATION_SIMILARITY);
    near.max_by(|a, b| a.1.total_cmp(&b.1)).map_or(word, |(english, _)| english)
}

fn form_of(word: &str) -> Option<Form> {
    Some(match word {
        "shape" => Form::Shape(None),
        "square" => Form::Shape(Some(Shape::Rectangle)),
        "ellipse" | "dot" => Form::Shape(Some(Shape::Circle)),
        "letter" => Form::Letter,
        "digit" | "number" => Form::Digit,
        _ => Form::Shape(Some(word.parse().ok()?)),
    })
}

fn color_distance(a: [u8; 3], b: [u8; 3]) -> f32 {
    a.iter().zip(b).map(|(a, b)| (f32::from(*a) - f32::from(b)).powi(2)).sum::<f32>().sqrt() / FAR_COLOR
}

/// Greys have no hue, and are all alike in that.
fn hue_distance(a: [u8; 3], b: [u8; 3]) -> f32 {
    let hue = |[red, green, blue]: [u8; 3]| {
        let [hue, saturation, ..] = csscolorparser::Color::from_rgba8(red, green, blue, 255).to_hsla();
        (saturation > 0.1).then_some(hue)
    };
    match (hue(a), hue(b)) {
        (Some(a), Some(b)) => (180.0 - ((a - b).abs() - 180.0).abs()) / FAR_HUE,
        (a, b) => f32::from(a.is_some() != b.is_some()),
    }
}
