//! HCL and Rego that Lockhouse reads, and HCL that it writes from other people's words.

use lockhouse_execution::{
    ModuleFile, ModuleGraph, Package, Snapshot, check_hcl_value, check_upload, fuzzing as execution, hcl_escaped,
};
use lockhouse_policy::fuzzing as policy;

use crate::input::{files, is_hcl, json, text};

pub fn hcl_value(input: &[u8]) -> Option<()> {
    let text = text(input)?;
    assert_eq!(execution::hcl_texts(&format!("\"{}\"", hcl_escaped(text))), [text], "escaped, it means itself");
    check_hcl_value(text).ok()?;
    execution::hcl_texts(text);
    Some(())
}

pub fn module_files(input: &[u8]) -> Option<Vec<ModuleFile>> {
    let file = |(path, text): (String, String)| ModuleFile { path, is_executable: false, bytes: text.into_bytes() };
    Some(files(input)?.into_iter().map(file).collect())
}

/// A file that starts with `-> ` is a link.
pub fn module(input: &[u8]) -> Option<()> {
    let mut snapshot = Snapshot::default();
    for (path, text) in files(input)? {
        match text.strip_prefix("-> ") {
            Some(target) => snapshot.links.insert(path, target.trim().to_owned()),
            None => snapshot.files.insert(path, text),
        };
    }
    let graph = ModuleGraph::new(&snapshot);
    for root in graph.roots() {
        graph.backend(root);
        assert!(graph.touches(root, &[format!("{root}/main.tf").trim_start_matches("./").to_owned()]));
    }
    check_upload(&Package::of(&module_files(input)?).ok()?.archive).expect("nothing in a package leads outside");
    Some(())
}

pub fn operator(input: &[u8]) -> Option<()> {
    let code = lockhouse_operator::fuzzing::code_of(json(input)?)?;
    assert!(is_hcl(&code), "{code}");
    let body = hcl_edit::parser::parse_body(&code).unwrap();
    assert!(body.get_blocks("module").map(|it| it.body.get_attribute("source").unwrap().value.is_str()).eq([true]));
    Some(())
}

/// The file `sprintf` is a line with a format, and a line with its arguments.
pub fn rego(input: &[u8]) -> Option<()> {
    let mut files = files(input)?;
    let call = files.remove("sprintf").unwrap_or_default();
    call.split_once('\n').map(|(format, arguments)| policy::sprintf(format, arguments));
    // The server gives the interpreter a large stack, too.
    execution::with_deep_stack(|| policy::load(&files)).unwrap().ok()
}
