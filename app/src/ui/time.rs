//! Instants, durations and countdowns.

use jiff::Timestamp;
use leptos::prelude::*;

use super::Html;

const SECOND: i64 = 1000;
const MINUTE: i64 = 60 * SECOND;
const HOUR: i64 = 60 * MINUTE;
const DAY: i64 = 24 * HOUR;

fn format(at: i64, pattern: &str) -> String {
    Timestamp::from_millisecond(at).map_or_else(|_| "an unknown time".into(), |time| time.strftime(pattern).to_string())
}

fn machine(at: i64) -> String {
    format(at, "%Y-%m-%dT%H:%M:%SZ")
}

pub fn absolute(at: i64) -> String {
    format(at, "%-d %b %Y, %H:%M UTC")
}

/// The two largest units: "45 s", "1 h 30 min", "3 days".
pub fn duration(length: i64) -> String {
    let length = length.max(0);
    let pair = |large: String, rest: i64, unit: &str| if rest == 0 { large } else { format!("{large} {rest} {unit}") };
    match length {
        ..SECOND => "under 1 s".into(),
        SECOND..MINUTE => format!("{} s", length / SECOND),
        MINUTE..HOUR => pair(format!("{} min", length / MINUTE), length % MINUTE / SECOND, "s"),
        HOUR..DAY => pair(format!("{} h", length / HOUR), length % HOUR / MINUTE, "min"),
        DAY.. => pair(super::words::count((length / DAY) as usize, "day"), length % DAY / HOUR, "h"),
    }
}

/// A duration as it is typed: "1h30m".
pub fn typed(length: i64) -> String {
    let units = [
        (length / DAY, 'd'),
        (length % DAY / HOUR, 'h'),
        (length % HOUR / MINUTE, 'm'),
        (length % MINUTE / SECOND, 's'),
    ];
    units.iter().filter(|(amount, _)| *amount > 0).map(|(amount, unit)| format!("{amount}{unit}")).collect()
}

fn relative_words(now: i64, at: i64) -> String {
    let distance = now.saturating_sub(at).saturating_abs();
    let unit = [DAY, HOUR, MINUTE].into_iter().find(|unit| distance >= *unit).unwrap_or(SECOND);
    let rounded = duration(distance / unit * unit);
    if distance > 45 * DAY {
        format(at, "on %-d %b %Y")
    } else if at > now.saturating_add(SECOND) {
        format!("in {rounded}")
    } else if distance < MINUTE {
        "just now".into()
    } else {
        format!("{rounded} ago")
    }
}

fn element(at: i64, text: String) -> Html {
    view! { <time datetime=machine(at) title=absolute(at)>{text}</time> }.into_any()
}

/// "5 min ago" or "in 3 days".
pub fn relative(now: i64, at: i64) -> Html {
    element(at, relative_words(now, at))
}

pub fn exact(at: i64) -> Html {
    element(at, format(at, "%Y-%m-%d %H:%M:%S"))
}

pub fn dated(at: i64) -> Html {
    element(at, absolute(at))
}

/// The time left until `end`, over a water line that drains across `length`. `countdown.js` keeps it moving.
pub fn countdown(now: i64, end: i64, length: i64) -> Html {
    let left = end.saturating_sub(now).max(0);
    let is_low = left < 5 * MINUTE;
    let shown = if is_low { left } else { left / MINUTE * MINUTE };
    let words = if left == 0 { "Time is up".into() } else { format!("{} left", duration(shown)) };
    view! {
        <div class=if is_low { "countdown low" } else { "countdown" } data-ends=end.to_string()>
            <span class="countdown-left">{words}</span>
            <span class="countdown-end">"until " {dated(end)}</span>
            <progress max=length.max(left).max(1).to_string() value=left.to_string() aria-hidden="true"></progress>
        </div>
    }
    .into_any()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn durations_keep_two_units() {
        let cases = [(-5, "under 1 s"), (20 * SECOND, "20 s"), (90 * MINUTE, "1 h 30 min"), (DAY + MINUTE, "1 day")];
        for (length, expected) in cases {
            assert_eq!(duration(length), expected);
        }
        assert_eq!(typed(90 * MINUTE), "1h30m");
    }

    #[test]
    fn instants_are_relative_until_they_are_old() {
        assert_eq!(relative_words(HOUR, HOUR - 5 * SECOND), "just now");
        assert_eq!(relative_words(3 * HOUR, 10 * MINUTE), "2 h ago");
        assert_eq!(relative_words(0, 30 * SECOND), "in 30 s");
        assert_eq!(relative_words(100 * DAY, 0), "on 1 Jan 1970");
        assert_eq!(relative_words(i64::MIN, i64::MAX), "an unknown time");
    }
}
