//! Each case is a diff. Its old side is the code, and its new side makes what is real.
//!
//! The engine must arrive at the new side, byte for byte. If the title ends in `-> WORDS`, it must instead change
//! nothing and give those words as its reason. `vendor/` stands for a module that cannot be edited.

use crate::rig::{Files, Tofu};

pub fn side(case: &str, without: char) -> Files {
    let file = |part: &str| {
        let (path, diff) = part.split_once('\n').unwrap();
        let lines = diff.trim_end().lines().filter(|line| !line.starts_with(without));
        (path.to_owned(), lines.map(|line| format!("{}\n", line.get(1..).unwrap_or_default())).collect())
    };
    case.split("\n--- ").skip(1).map(file).collect()
}

fn judge(case: &str, respell: fn(&str) -> String) -> Result<(), String> {
    let [code, want] = ['+', '-']
        .map(|sign| side(case, sign).into_iter().map(|(path, text)| (path, respell(&text))).collect::<Files>());
    let tofu = Tofu::new(&code);
    let (revision, plans) = tofu.fix(&code, &tofu.objects(&want)?, &["vendor"]);
    let title = case.lines().next().unwrap_or_default();
    let got: Files = code.clone().into_iter().chain(revision.draft.files.clone()).collect();
    let is_right = match title.split_once(" -> ") {
        Some((_, words)) => {
            got == code
                && !revision.is_verified
                && revision.unresolved.iter().any(|it| it.reason.contains(words) && it.place.is_some())
        }
        None => {
            got == want && revision.is_verified && plans == 2 && (tofu.is_formatted(&want) || !tofu.is_formatted(&code))
        }
    };
    let shown: String = revision.draft.files.iter().map(|(path, text)| format!("--- {path}\n{text}")).collect();
    if is_right { Ok(()) } else { Err(format!("{title} ({plans} plans)\n{shown}{:#?}", revision.unresolved)) }
}

fn check(all: &str, respell: fn(&str) -> String) {
    let cases: Vec<&str> = all.split("=== ").skip(1).collect();
    let wrong: Vec<String> = cases.iter().filter_map(|case| judge(case, respell).err()).collect();
    assert!(!cases.is_empty() && wrong.is_empty(), "{}", wrong.join("\n\n"));
}

#[test]
fn values_are_followed_to_their_source() {
    check(include_str!("cases/values.txt"), str::to_owned);
}

#[test]
fn collections_gain_and_lose_elements() {
    check(include_str!("cases/collections.txt"), str::to_owned);
}

#[test]
fn texts_and_documents_keep_their_layout() {
    check(include_str!("cases/texts.txt"), str::to_owned);
}

#[test]
fn blocks_and_resources_come_and_go() {
    check(include_str!("cases/blocks.txt"), str::to_owned);
}

#[test]
fn forms_nest_and_combine() {
    check(include_str!("cases/combined.txt"), str::to_owned);
}

#[test]
fn a_byte_order_mark_and_windows_line_ends_stay() {
    check(include_str!("cases/collections.txt"), |text| format!("\u{feff}{}", text.replace('\n', "\r\n")));
}
