/// What happens to a resource, most dangerous first.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum ChangeAction {
    Delete,
    Replace,
    Forget,
    #[default]
    Update,
    Create,
    Import,
    Move,
    Read,
}

impl ChangeAction {
    pub(crate) fn destroys(self) -> bool {
        matches!(self, Self::Delete | Self::Replace)
    }
}

/// One side of a change.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Value {
    #[default]
    Absent,
    /// Known only after the apply.
    Unknown,
    Sensitive,
    /// Text to show as it is. Two values with line breaks are compared line by line.
    Value(String),
}

/// An attribute, or an output, before and after.
#[derive(Clone, Debug, Default)]
pub struct AttributeChange {
    pub path: String,
    pub before: Value,
    pub after: Value,
    pub changed: bool,
    pub forces_replacement: bool,
}

#[derive(Clone, Debug, Default)]
pub struct ResourceChange {
    pub address: String,
    pub action: ChangeAction,
    /// Why, in words, such as "It is no longer in the configuration."
    pub reason: Option<String>,
    pub previous_address: Option<String>,
    pub attributes: Vec<AttributeChange>,
}
