use std::{fmt, str::FromStr, time::Duration};

use crate::{Error, Result, text::quoted};

const UNITS: [(char, i64); 4] = [('d', 86_400), ('h', 3_600), ('m', 60), ('s', 1)];
const LONGEST: Period = Period::days(3_650);

/// A length of time in whole seconds, written `20s`, `90m`, `1h30m` or `3d`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Period(i64);

impl Period {
    pub const fn seconds(n: i64) -> Self {
        Self(n)
    }

    pub const fn minutes(n: i64) -> Self {
        Self(n * 60)
    }

    pub const fn hours(n: i64) -> Self {
        Self(n * 3_600)
    }

    pub const fn days(n: i64) -> Self {
        Self(n * 86_400)
    }

    pub const fn as_secs(self) -> i64 {
        self.0
    }

    pub fn to_duration(self) -> Duration {
        Duration::from_secs(self.0.try_into().unwrap_or(0))
    }
}

impl fmt::Display for Period {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.0 <= 0 {
            return f.write_str("0s");
        }
        let mut left = self.0;
        for (unit, size) in UNITS {
            if left >= size {
                write!(f, "{}{unit}", left / size)?;
                left %= size;
            }
        }
        Ok(())
    }
}

impl FromStr for Period {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let refuse = |why: &str| Error::invalid("period", format!("{} {why}", quoted(text)));
        match total_seconds(&as_typed(text)) {
            None => Err(refuse("is not a duration: write it like 20s, 90m, 1h30m or 3d")),
            Some(0) => Err(refuse("is too short: the least is 1s")),
            Some(seconds) if seconds > LONGEST.0 => Err(refuse("is too long: the most is 3650d")),
            Some(seconds) => Ok(Self(seconds)),
        }
    }
}

/// Also takes durations as pages show them: "1 h 30 min", "2 days".
fn as_typed(text: &str) -> String {
    let short = text.trim().to_lowercase().replace("min", "m").replace("days", "d").replace("day", "d");
    UNITS.iter().fold(short, |text, (unit, _)| text.replace(&format!(" {unit}"), &unit.to_string()))
}

/// Each unit may appear once, largest first.
fn total_seconds(mut text: &str) -> Option<i64> {
    let mut total = None;
    for (unit, size) in UNITS {
        if let Some((digits, rest)) = text.split_once(unit) {
            if digits.is_empty() || !digits.bytes().all(|b| b.is_ascii_digit()) {
                return None;
            }
            let seconds = digits.parse::<i64>().unwrap_or(i64::MAX).saturating_mul(size);
            total = Some(seconds.saturating_add(total.unwrap_or(0)));
            text = rest.trim_start();
        }
    }
    total.filter(|_| text.is_empty())
}

crate::text_serde!(Period);

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_the_documented_forms() {
        for (text, seconds) in [
            ("1s", 1),
            ("90m", 5_400),
            ("1h30m", 5_400),
            (" 1h 30m ", 5_400),
            ("3d", 259_200),
            ("1 H 30 min", 5_400),
            ("3 days", 259_200),
        ] {
            assert_eq!(text.parse(), Ok(Period(seconds)));
        }
        for bad in ["", "5", "h", "0s", "-1h", "+1h", "1.5h", "30m1h", "1h1h", "1w", "99999999999999999999d"] {
            assert!(bad.parse::<Period>().is_err(), "{bad:?}");
        }
    }

    #[test]
    fn what_is_printed_reads_back_and_noise_stays_in_range() {
        let mut rng = fastrand::Rng::with_seed(1);
        for _ in 0..5_000 {
            let period = Period(rng.i64(1..=LONGEST.0));
            assert_eq!(period.to_string().parse(), Ok(period));

            let noise: String =
                (0..rng.usize(..9)).map(|_| rng.choice("0199dhms -é".chars().collect::<Vec<_>>()).unwrap()).collect();
            if let Ok(parsed) = noise.parse::<Period>() {
                assert!((1..=LONGEST.0).contains(&parsed.0), "{noise:?}");
            }
        }
    }
}
