//! The functions on text.

use std::{net::Ipv4Addr, ops::Range, sync::LazyLock};

use base64::{Engine as _, engine::general_purpose::STANDARD};
use regex::Regex;

use super::{functions::ordered, size};
use crate::value::Value;

/// The outer `None` is for a call that we cannot judge, and the inner one for an error.
pub(super) fn call(name: &str, args: &[Value]) -> Option<Option<Value>> {
    let first = args.first()?;
    match name {
        "jsonencode" => return Some(Some(Value::text(first.to_json().to_string()))),
        "format" => return format(args).map(Some),
        "formatlist" => return format_list(args).map(Some),
        "cidrsubnet" => return subnet(args).map(Some),
        "join" => {
            let lists: Option<Vec<_>> = args[1..].iter().map(ordered).collect();
            let texts = lists.and_then(|lists| lists.concat().iter().map(Value::to_text).collect::<Option<Vec<_>>>());
            let texts = texts.filter(|texts| size::allows(texts.len(), first.as_str().map_or(0, str::len)));
            return Some(texts.zip(first.as_str()).map(|(texts, between)| Value::text(texts.join(between))));
        }
        _ => {}
    }
    let function: fn(&str, &[String]) -> Option<Value> = match name {
        "lower" => |text, _| Some(Value::text(text.to_lowercase())),
        "upper" => |text, _| Some(Value::text(text.to_uppercase())),
        "trimspace" => |text, _| Some(Value::text(text.trim())),
        "chomp" => |text, _| Some(Value::text(text.trim_end_matches(['\r', '\n']))),
        "basename" => |text, _| text.trim_end_matches('/').rsplit('/').next().map(Value::text),
        "trim" => |text, rest| rest.first().map(|signs| Value::text(text.trim_matches(|c| signs.contains(c)))),
        "trimprefix" => |text, rest| Some(Value::text(text.strip_prefix(rest.first()?).unwrap_or(text))),
        "trimsuffix" => |text, rest| Some(Value::text(text.strip_suffix(rest.first()?).unwrap_or(text))),
        "startswith" => |text, rest| Some(Value::Bool(text.starts_with(rest.first()?))),
        "endswith" => |text, rest| Some(Value::Bool(text.ends_with(rest.first()?))),
        "strcontains" => |text, rest| Some(Value::Bool(text.contains(rest.first()?))),
        "split" => |between, rest| Some(Value::list(rest.first()?.split(between).map(Value::text))),
        "substr" => |text, rest| {
            let (offset, length): (i64, i64) = (rest.first()?.parse().ok()?, rest.get(1)?.parse().ok()?);
            let start = if offset < 0 { (text.chars().count() as i64 + offset).max(0) } else { offset };
            let length = usize::try_from(length).unwrap_or(usize::MAX);
            Some(Value::text(text.chars().skip(start as usize).take(length).collect::<String>()))
        },
        "replace" => |text, rest| {
            let (old, new) = (rest.first()?, rest.get(1)?);
            match old.strip_prefix('/').and_then(|old| old.strip_suffix('/')) {
                Some(pattern) => {
                    let regex = Regex::new(pattern).ok()?;
                    // Each `$` may copy a whole match.
                    let fits = size::allows(regex.find_iter(text).count(), new.len())
                        && size::allows(new.matches('$').count(), text.len());
                    fits.then(|| Value::text(regex.replace_all(text, new)))
                }
                None => size::allows(text.matches(old).count(), new.len()).then(|| Value::text(text.replace(old, new))),
            }
        },
        "regex" => |pattern, rest| matches(pattern, rest.first()?)?.into_iter().next(),
        "regexall" => |pattern, rest| matches(pattern, rest.first()?).map(Value::list),
        "base64encode" => |text, _| Some(Value::text(STANDARD.encode(text))),
        "base64decode" => |text, _| String::from_utf8(STANDARD.decode(text).ok()?).ok().map(Value::text),
        "jsondecode" => |text, _| serde_json::from_str(text).ok().map(|json| Value::from(&json)),
        "csvdecode" => |text, _| Value::from_csv(text),
        "yamldecode" => |text, _| Value::from_yaml(text),
        _ => return None,
    };
    let texts: Option<Vec<String>> = args.iter().map(Value::to_text).collect();
    Some(texts.and_then(|texts| function(&texts[0], &texts[1..])))
}

fn matches(pattern: &str, text: &str) -> Option<Vec<Value>> {
    let regex = Regex::new(pattern).ok()?;
    let names: Vec<&str> = regex.capture_names().flatten().collect();
    let part = |found: Option<regex::Match>| found.map_or(Value::Null, |it| Value::text(it.as_str()));
    let one = |groups: regex::Captures| match groups.len() {
        1 => part(groups.get(0)),
        _ if names.is_empty() => Value::list(groups.iter().skip(1).map(part)),
        _ => Value::map(names.iter().map(|name| (name.to_string(), part(groups.name(name))))),
    };
    Some(regex.captures_iter(text).map(one).collect())
}

/// The bytes of a pattern that give a text, and the argument that they stand for, if any.
pub(crate) type FormatPart = (Range<usize>, Option<usize>, Option<String>);

/// `None` for any verb but `%s`, `%v` and `%d`.
pub(crate) fn format_parts(args: &[Value]) -> Option<Vec<FormatPart>> {
    static VERB: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"%(?:(0\d)?d|[sv%])|[^%]+").expect("it is a valid pattern"));
    let (pattern, mut next, mut parts) = (args.first()?.as_str()?, 0, Vec::new());
    for found in VERB.captures_iter(pattern) {
        let range = found.get(0)?.range();
        parts.push(match &found[0] {
            "%%" => (range, None, Some("%".to_owned())),
            text if !text.starts_with('%') => (range, None, Some(text.to_owned())),
            _ => {
                next += 1;
                let width: usize = found.get(1).map_or(Some(0), |width| width.as_str().parse().ok())?;
                (range, Some(next), args.get(next)?.to_text().map(|text| format!("{text:0>width$}")))
            }
        });
    }
    (parts.iter().map(|(range, ..)| range.len()).sum::<usize>() == pattern.len()).then_some(parts)
}

fn format(args: &[Value]) -> Option<Value> {
    format_parts(args)?.into_iter().map(|(.., text)| text).collect::<Option<String>>().map(Value::text)
}

fn format_list(args: &[Value]) -> Option<Value> {
    let length = args.iter().find_map(Value::items).map_or(1, <[Value]>::len);
    let repeated = args.iter().filter_map(Value::as_str).map(str::len).sum();
    if !size::allows(length, repeated) {
        return Some(size::too_much());
    }
    let row = |index: usize| {
        let cell = |arg: &Value| ordered(arg).map_or(Some(arg.clone()), |items| items.get(index).cloned());
        format(&args.iter().map(cell).collect::<Option<Vec<_>>>()?)
    };
    (0..length).map(row).collect::<Option<Vec<_>>>().map(Value::list)
}

fn subnet(args: &[Value]) -> Option<Value> {
    let (address, bits) = args.first()?.as_str()?.split_once('/')?;
    let (address, bits) = (u64::from(address.parse::<Ipv4Addr>().ok()?.to_bits()), bits.parse::<u8>().ok()?);
    let added = args.get(1)?.to_number()? as u8;
    let (free, number) = (32_u8.checked_sub(bits)?, args.get(2)?.to_number()? as u64);
    let left = free.checked_sub(added).filter(|_| number >> added == 0)?;
    let network = Ipv4Addr::from_bits((address >> free << free | number << left) as u32);
    Some(Value::text(format!("{network}/{}", bits + added)))
}
