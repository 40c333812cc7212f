//! Gives a layer the columns that a layout lists, out of all that the encoder can write.

use ndarray::Array2;

use super::row::Row;

/// The writers that one layer of a layout needs, and where its columns lie in what they write.
#[derive(Debug)]
pub(super) struct Plan<W> {
    writers: Vec<W>,
    picks: Vec<usize>,
}

impl<W: Copy> Plan<W> {
    /// `call` runs a writer on an empty observation, to learn the names of its columns.
    pub fn new(all: &[W], wanted: &[String], call: impl Fn(W, &mut Row)) -> Self {
        let (mut writers, mut names) = (Vec::new(), Vec::new());
        for writer in all {
            let own = Row::names_of(|row| call(*writer, row));
            if own.iter().any(|name| wanted.contains(name)) {
                writers.push(*writer);
                names.extend(own);
            }
        }
        let place =
            |name| names.iter().position(|own| own == name).expect("a layout lists only what is written");
        Self { writers, picks: wanted.iter().map(place).collect() }
    }

    /// A layer of `rows` rows, of which `call` fills the first `used`.
    pub fn encode(&self, rows: usize, used: usize, call: impl Fn(W, &mut Row, usize)) -> Array2<f32> {
        let (mut values, mut row) = (Vec::with_capacity(rows * self.picks.len()), Row::default());
        for index in 0..used {
            row.values.clear();
            self.writers.iter().for_each(|writer| call(*writer, &mut row, index));
            values.extend(self.picks.iter().map(|pick| row.values[*pick]));
        }
        values.resize(rows * self.picks.len(), 0.0);
        Array2::from_shape_vec((rows, self.picks.len()), values).expect("the values were just sized to fit")
    }
}
