//! Markdown tables, printed a row at a time as they are measured.

use std::cell::Cell;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::process::ExitCode;

pub struct Page {
    filters: Vec<String>,
    has_failed: Cell<bool>,
}

impl Page {
    pub fn new(filters: &[String]) -> Self {
        Self { filters: filters.iter().map(|filter| filter.to_lowercase()).collect(), has_failed: Cell::new(false) }
    }

    /// A table with a column for each heading and its input.
    pub fn table<'a, T>(&'a self, title: &'a str, unit: &'a str, columns: &'a [(&'a str, T)]) -> Table<'a, T> {
        Table { page: self, title, unit, columns, usual: None, has_heading: false }
    }

    /// A table whose last input is ten times that of the column at `usual`, and which ends with their ratio.
    pub fn growth_table<'a, T>(
        &'a self,
        title: &'a str,
        unit: &'a str,
        columns: &'a [(&'a str, T)],
        usual: usize,
    ) -> Table<'a, T> {
        Table { usual: Some(usual), ..self.table(title, unit, columns) }
    }

    pub fn exit_code(&self) -> ExitCode {
        u8::from(self.has_failed.get()).into()
    }
}

pub struct Table<'a, T> {
    page: &'a Page,
    title: &'a str,
    unit: &'a str,
    columns: &'a [(&'a str, T)],
    usual: Option<usize>,
    has_heading: bool,
}

impl<T: Copy> Table<'_, T> {
    /// Measures each column's input, unless the row is filtered out. A failure costs only its own cell.
    pub fn row(&mut self, name: &str, measure: impl Fn(T) -> f64) {
        let (label, filters) = (format!("{}: {name}", self.title).to_lowercase(), &self.page.filters);
        if !filters.is_empty() && !filters.iter().any(|filter| label.contains(filter)) {
            return;
        }
        if !std::mem::replace(&mut self.has_heading, true) {
            let headings = self.columns.iter().map(|(heading, _)| *heading).chain(self.usual.map(|_| "Growth"));
            let headings = Vec::from_iter(headings);
            println!("\n## {}\n\n| {} | {} |", self.title, self.unit, headings.join(" | "));
            println!("|---|{}", "--:|".repeat(headings.len()));
        }
        let cell = |&(_, input): &(&str, T)| catch_unwind(AssertUnwindSafe(|| measure(input))).ok();
        let values = Vec::from_iter(self.columns.iter().map(cell));
        self.page.has_failed.update(|has_failed| has_failed || values.contains(&None));
        let growth = self.usual.map(|usual| match (values[usual], values[values.len() - 1]) {
            (Some(usual), Some(tenfold)) if usual > 0.0 => format!("{:.1}×", tenfold / usual),
            _ => String::new(),
        });
        let cells = values.iter().map(|value| value.map_or("failed".into(), rounded)).chain(growth);
        println!("| {name} | {} |", Vec::from_iter(cells).join(" | "));
    }
}

/// At least two significant digits.
fn rounded(value: f64) -> String {
    let decimals = if value > 0.0 { 1.0 - value.log10().floor() } else { 0.0 };
    format!("{value:.*}", decimals.clamp(0.0, 4.0) as usize)
}
