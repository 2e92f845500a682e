/// Whether the viewer may do something. A blocked action stays on the page, beside its reason.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Permit {
    Allowed,
    /// A sentence that says why not, and who can.
    Blocked(String),
}

impl Permit {
    pub fn is_allowed(&self) -> bool {
        *self == Self::Allowed
    }

    pub fn reason(&self) -> Option<&str> {
        match self {
            Self::Allowed => None,
            Self::Blocked(reason) => Some(reason),
        }
    }
}

impl Default for Permit {
    fn default() -> Self {
        Self::Blocked("You do not have permission to do this.".into())
    }
}

/// A form's contents: stored values on the first visit, and what was sent, with its errors, after a refusal.
///
/// It is safe to pass everything that was sent: pages never write a secret field's value.
#[derive(Clone, Default)]
pub struct Form {
    /// Field names and values. A name repeats for a group of checkboxes.
    pub values: Vec<(String, String)>,
    pub errors: Vec<FormError>,
}

#[derive(Clone, Debug, Default)]
pub struct FormError {
    /// The field at fault. Every error is also listed above the form, so an unknown name loses nothing.
    pub field: Option<String>,
    pub message: String,
    /// The next step.
    pub hint: Option<String>,
}

impl Form {
    pub fn new(values: Vec<(String, String)>) -> Self {
        Self { values, errors: Vec::new() }
    }

    pub fn with(mut self, name: &str, value: impl Into<String>) -> Self {
        self.values.push((name.into(), value.into()));
        self
    }

    /// Ticks a checkbox when `checked`.
    pub fn with_checked(self, name: &str, checked: bool) -> Self {
        if checked { self.with(name, "on") } else { self }
    }

    pub fn with_error(mut self, field: Option<&str>, message: impl Into<String>, hint: Option<&str>) -> Self {
        self.errors.push(FormError {
            field: field.map(Into::into),
            message: message.into(),
            hint: hint.map(Into::into),
        });
        self
    }

    /// The first value of a field, or "".
    pub fn get(&self, name: &str) -> &str {
        self.values.iter().find(|(key, _)| key == name).map_or("", |(_, value)| value)
    }

    pub fn has(&self, name: &str, value: &str) -> bool {
        self.values.iter().any(|(key, held)| key == name && held == value)
    }

    pub fn is_checked(&self, name: &str) -> bool {
        matches!(self.get(name), "on" | "true")
    }

    pub fn is_refused(&self) -> bool {
        !self.errors.is_empty()
    }
}

// Values may be secrets, so only their names are printed.
impl std::fmt::Debug for Form {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let names: Vec<_> = self.values.iter().map(|(name, _)| name).collect();
        formatter.debug_struct("Form").field("fields", &names).field("errors", &self.errors).finish()
    }
}

/// Links of a list that is paged by the cursor `before`.
#[derive(Clone, Debug, Default)]
pub struct Paging {
    /// The `before` value of the next older page, when there is one.
    pub older: Option<String>,
    /// Whether this page was itself reached with `before`.
    pub has_newer: bool,
}

/// Which page of a numbered list is shown.
#[derive(Clone, Copy, Debug, Default)]
pub struct Pages {
    /// Counted from 1.
    pub number: usize,
    pub size: usize,
    /// How many items all pages have.
    pub total: usize,
}

/// Who did something, and when.
#[derive(Clone, Debug, Default)]
pub struct Act {
    pub by: String,
    pub at: i64,
    /// Empty when there is none.
    pub comment: String,
}
