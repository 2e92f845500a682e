//! What must hold on every page.

use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};

use lockhouse_app::assets;

use crate::gallery;
use crate::samples::{PLAIN, Samples};

/// What stands between each `start` and the next `end`.
fn between<'a>(html: &'a str, start: &'a str, end: &'a str) -> impl Iterator<Item = &'a str> {
    html.split(start).skip(1).map(move |rest| rest.split(end).next().unwrap())
}

fn files(folder: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    entries.flat_map(|path| if path.is_dir() { files(&path) } else { vec![path] }).collect()
}

fn crate_path(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

#[test]
fn every_page_is_a_sound_document() {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("pages");
    fs::create_dir_all(&folder).unwrap();
    for (name, html) in gallery::all(PLAIN) {
        fs::write(folder.join(format!("{name}.html")), &html).unwrap();
        assert!(html.starts_with("<!DOCTYPE html><html lang=\"en\""), "{name}");
        assert_eq!(html.matches("<h1>").count(), 1, "{name}");
        for banned in ["<!>", "<!--", " style=", "<style"] {
            assert!(!html.contains(banned), "{name} has {banned}");
        }
        assert!(
            between(&html, "<script", "</script>").all(|script| script.ends_with("\">")),
            "{name} has inline script"
        );
        let mut ids = HashSet::new();
        for id in between(&html, " id=\"", "\"") {
            assert!(ids.insert(id), "{name} repeats the id {id}");
        }
        for reference in [" for=\"", " aria-describedby=\"", " href=\"#"] {
            for id in between(&html, reference, "\"") {
                assert!(ids.contains(id), "{name} refers to the missing id {id}");
            }
        }
    }
}

#[test]
fn every_page_leads_with_a_sentence() {
    // The sentence of an error is its message, which the empty sample lacks.
    let pages = gallery::all(PLAIN).into_iter().filter(|(name, _)| name != "error-empty");
    let without: Vec<_> = pages.filter(|(_, html)| !html.contains("class=\"lead\"><p")).map(|(name, _)| name).collect();
    assert_eq!(without, [""; 0]);
}

#[test]
fn every_post_form_carries_the_csrf_token() {
    for (name, html) in gallery::all(PLAIN) {
        for form in between(&html, "<form", "</form>") {
            assert!(!form.contains("<form"), "{name} nests forms");
            let has_token = form.contains("name=\"csrf\" value=\"csrf-token\"");
            assert_eq!(has_token, form.contains("method=\"post\""), "{name}: {form}");
        }
    }
}

#[test]
fn hostile_text_stays_text() {
    let hostile = Samples { suffix: "\"'></textarea></title></option><evil onload=\"x\"><!>" };
    for (name, html) in gallery::all(hostile) {
        assert!(!html.contains("<evil"), "{name} lets an element through");
        for tag in between(&html, "<", ">") {
            assert!(!tag.contains("onload=\""), "{name} lets an attribute through: {tag}");
        }
        assert!(html.contains("&lt;evil"), "{name} never met the text");
        for address in
            [" href=\"", " action=\"", " formaction=\""].into_iter().flat_map(|start| between(&html, start, "\""))
        {
            assert!(address.starts_with(['/', '#']) && !address.starts_with("//"), "{name} links to {address}");
        }
    }
}

#[test]
fn unescaped_elements_stay_in_one_file() {
    let banned = ["<textarea", "<script", "<style", "<noscript", "inner_html", "style=", "style:"];
    for path in files(&crate_path("src")).into_iter().filter(|path| !path.ends_with("ui/raw.rs")) {
        let source = fs::read_to_string(&path).unwrap();
        for word in banned {
            assert!(!source.contains(word), "{} uses {word}; see ui/raw.rs", path.display());
        }
    }
    for script in assets::ALL.iter().filter(|asset| asset.path.ends_with(".js")) {
        for word in ["innerHTML", "outerHTML", "insertAdjacentHTML", "document.write"] {
            assert!(!String::from_utf8_lossy(script.bytes).contains(word), "{} uses {word}", script.path);
        }
    }
}

#[test]
fn every_asset_file_is_served() {
    let root = crate_path("assets");
    for path in files(&root) {
        let served = path.strip_prefix(&root).unwrap().to_str().unwrap();
        assert!(assets::find(served).is_some(), "{served} is missing from assets::ALL");
    }
}

#[test]
fn the_gallery_has_every_page() {
    let names: Vec<_> = gallery::all(PLAIN).into_iter().map(|(name, _)| name).collect();
    let modules = fs::read_to_string(crate_path("src/pages/mod.rs")).unwrap();
    for page in between(&modules, "pub mod ", ";") {
        assert!(names.contains(&format!("{}-empty", page.trim_end_matches("_detail"))), "{page} has no sample");
    }
}
