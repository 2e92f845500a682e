//! Aligned columns for people.

use super::printable::printable;

/// Rows under a header, or the sentence `empty` when there are none.
pub fn table<const N: usize>(header: [&str; N], rows: impl IntoIterator<Item = [String; N]>, empty: &str) -> String {
    let rows: Vec<_> = std::iter::once(header.map(str::to_owned)).chain(rows).map(Vec::from).collect();
    if rows.len() == 1 { empty.to_owned() } else { aligned(rows) }
}

/// A label and its value on each line. Empty values are left out.
pub fn facts<'a>(facts: impl IntoIterator<Item = (&'a str, String)>) -> String {
    let present = facts.into_iter().filter(|(_, value)| !value.is_empty());
    aligned(present.map(|(label, value)| vec![format!("{label}:"), value]).collect())
}

/// The text of a value, or an empty cell.
pub fn cell(value: Option<impl ToString>) -> String {
    value.map(|value| value.to_string()).unwrap_or_default()
}

pub fn yes_or_no(answer: bool) -> String {
    if answer { "yes" } else { "no" }.to_owned()
}

/// Every row has as many cells as the first.
pub fn aligned(rows: Vec<Vec<String>>) -> String {
    let one_line = |cell: String| match cell.trim() {
        "" => "-".to_owned(),
        cell => printable(cell).replace(['\n', '\t'], " "),
    };
    let rows: Vec<Vec<_>> = rows.into_iter().map(|row| row.into_iter().map(one_line).collect()).collect();
    let width = |column: usize| rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0);
    let widths: Vec<_> = (0..rows.first().map_or(0, Vec::len)).map(width).collect();
    let mut text = String::new();
    for row in &rows {
        for (column, cell) in row.iter().enumerate() {
            text.push_str(cell);
            match column + 1 == row.len() {
                true => text.push('\n'),
                false => text.push_str(&" ".repeat(widths[column] + 2 - cell.chars().count())),
            }
        }
    }
    text
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_cell_cannot_forge_a_row() {
        let rows = [["é\nadmin", "x"], ["", "y"]].map(|row| row.map(str::to_owned));
        assert_eq!(table(["NAME", "NOTE"], rows, "none"), "NAME     NOTE\né admin  x\n-        y\n");
        assert_eq!(table(["NAME"], [], "none"), "none");
    }
}
