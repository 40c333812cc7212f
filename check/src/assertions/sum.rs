//! An equation such as `price * quantity - discount + shipping = paid`.

use std::str::FromStr;

use domgym_env::text::quote;
use rust_decimal::Decimal;

use super::is_name;

#[derive(Debug, Clone, PartialEq)]
pub struct Sum {
    pub source: String,
    sides: [Vec<Term>; 2],
}

#[derive(Debug, Clone, PartialEq)]
struct Term {
    /// The product of its sign and its plain numbers.
    factor: Decimal,
    names: Vec<String>,
}

impl Sum {
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.sides.iter().flatten().flat_map(|term| &term.names).map(String::as_str)
    }

    /// What the two sides come to.
    pub fn sides(&self, value: impl Fn(&str) -> Result<Decimal, String>) -> Result<[Decimal; 2], String> {
        let too_large = || "it comes to more than 28 digits".to_owned();
        let side = |terms: &[Term]| {
            terms.iter().try_fold(Decimal::ZERO, |total, Term { factor, names }| {
                let times =
                    |product: Decimal, name: &String| product.checked_mul(value(name)?).ok_or_else(too_large);
                total.checked_add(names.iter().try_fold(*factor, times)?).ok_or_else(too_large)
            })
        };
        Ok([side(&self.sides[0])?, side(&self.sides[1])?])
    }
}

impl FromStr for Sum {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let wrong = || format!("{} is not a sum such as price - discount + shipping = paid", quote(text));
        let plain = text.replace("==", "=").replace(['−', '–'], "-").replace('×', "*");
        let (left, right) = plain.split_once('=').ok_or_else(wrong)?;
        let sides = [terms(left).ok_or_else(wrong)?, terms(right).ok_or_else(wrong)?];
        if sides[0] == sides[1] {
            return Err("the two sides of a sum must differ".into());
        }
        Ok(Self { source: text.trim().to_owned(), sides })
    }
}

fn terms(side: &str) -> Option<Vec<Term>> {
    let side = side.trim().replace('-', "+-");
    let term = |text: &str| {
        let (factor, text) =
            text.strip_prefix('-').map_or((Decimal::ONE, text), |rest| (Decimal::NEGATIVE_ONE, rest));
        text.split('*').map(str::trim).try_fold(Term { factor, names: Vec::new() }, |mut term, part| {
            match part.split('.').all(is_name) {
                true => term.names.push(part.to_owned()),
                false => term.factor = term.factor.checked_mul(Decimal::from_str_exact(part).ok()?)?,
            }
            Some(term)
        })
    };
    side.strip_prefix('+').unwrap_or(&side).split('+').map(term).collect()
}
