//! Taking samples, and printing them as rows of one table, whose head `scripts/bench` prints.

use std::time::Instant;

#[derive(Clone, Copy)]
pub enum Unit {
    Seconds,
    Mebibytes,
    Share,
}

pub struct Row<'a> {
    pub work: &'a str,
    pub figure: f64,
    pub against: &'a str,
    pub baseline: f64,
    pub unit: Unit,
    /// The highest ratio that is good enough.
    pub aim: f64,
}

impl Row<'_> {
    pub fn print(self) {
        let Self { work, figure, against, baseline, unit, aim } = self;
        let ratio = figure / baseline;
        let [figure, baseline] = [figure, baseline].map(|value| match unit {
            Unit::Seconds if value < 0.01 => format!("{:.2} ms", value * 1_000.0),
            Unit::Seconds if value < 1.0 => format!("{:.1} ms", value * 1_000.0),
            Unit::Seconds => format!("{value:.2} s"),
            Unit::Mebibytes => format!("{value:.0} MiB"),
            Unit::Share => format!("{value:.2}"),
        });
        let result = if ratio <= aim { "met" } else { "**missed**" };
        println!("| {work} | {figure} | {against} | {baseline} | {ratio:.2} | {aim} | {result} |");
    }
}

pub async fn seconds<T>(work: impl Future<Output = T>) -> f64 {
    let started = Instant::now();
    work.await;
    started.elapsed().as_secs_f64()
}

pub fn percentile(samples: &[f64], percent: usize) -> f64 {
    let mut sorted = samples.to_vec();
    sorted.sort_by(f64::total_cmp);
    sorted[(sorted.len() * percent).div_ceil(100) - 1]
}

/// The median of each. They take turns, so that a slow minute hits both.
pub async fn in_turns(
    rounds: usize,
    mut figure: impl AsyncFnMut(usize) -> f64,
    mut baseline: impl AsyncFnMut(usize) -> f64,
) -> (f64, f64) {
    let (mut figures, mut baselines) = (Vec::new(), Vec::new());
    for round in 0..rounds {
        figures.push(figure(round).await);
        baselines.push(baseline(round).await);
    }
    (percentile(&figures, 50), percentile(&baselines, 50))
}
