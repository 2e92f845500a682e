#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Unit {
    /// From 0 to 1.
    Ratio,
    Seconds,
    Cores,
    Bytes,
    PerSecond,
    #[default]
    Count,
}

/// Values over time.
#[derive(Clone, Debug, Default)]
pub struct Chart {
    pub title: String,
    pub unit: Unit,
    pub is_heat_map: bool,
    /// Each has a name, and values at even steps. `None` is a step with no data.
    pub series: Vec<(String, Vec<Option<f64>>)>,
}
