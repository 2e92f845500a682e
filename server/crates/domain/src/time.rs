use std::{
    fmt,
    ops::{Add, Sub},
    str::FromStr,
    time::Duration,
};

use jiff::Timestamp;

use crate::{Error, Period, Result, text::quoted};

/// A moment, to the millisecond: RFC 3339 in text, milliseconds since 1970 in the database.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Time(i64);

impl Time {
    pub const fn from_millis(millis: i64) -> Self {
        Self(millis)
    }

    pub const fn as_millis(self) -> i64 {
        self.0
    }

    pub fn timestamp(self) -> Timestamp {
        Timestamp::from_millisecond(self.0).unwrap_or(Timestamp::MAX)
    }

    /// How long after `earlier` this is; zero if it is not after it.
    pub fn since(self, earlier: Self) -> Duration {
        Duration::from_millis(self.0.saturating_sub(earlier.0).try_into().unwrap_or(0))
    }
}

impl Add<Period> for Time {
    type Output = Self;

    fn add(self, period: Period) -> Self {
        Self(self.0 + period.as_secs() * 1_000)
    }
}

impl Sub<Period> for Time {
    type Output = Self;

    fn sub(self, period: Period) -> Self {
        Self(self.0 - period.as_secs() * 1_000)
    }
}

impl fmt::Display for Time {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:.3}", self.timestamp())
    }
}

/// Also reads a bare date, as the start of that day in UTC.
impl FromStr for Time {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let parsed = text.parse::<Timestamp>().or_else(|_| format!("{text}T00:00:00Z").parse());
        parsed.map(|timestamp| Self(timestamp.as_millisecond())).map_err(|_| {
            Error::invalid("time", format!("{} is not a time: write it like 2030-01-31T09:00:00Z", quoted(text)))
        })
    }
}

crate::text_serde!(Time);

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_offsets_and_dates_and_prints_utc() {
        let time: Time = "2030-01-31T10:00:00+01:00".parse().unwrap();
        assert_eq!(time.to_string(), "2030-01-31T09:00:00.000Z");
        assert_eq!("2030-01-31".parse(), Ok(time - Period::hours(9)));
        assert!("yesterday".parse::<Time>().is_err());
    }
}
