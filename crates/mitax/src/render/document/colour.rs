//! The colours that a document can ask for, by their meaning.

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Colour {
    #[default]
    Neutral,
    Accent,
    Good,
    Bad,
    Doubt,
    /// The series of a plot are told apart by their index.
    Series(usize),
}
