//! The root module that wraps the resource's module.

use std::io;

use base64::{Engine, prelude::BASE64_STANDARD};
use flate2::{Compression, write::GzEncoder};
use lockhouse_api::SecretText;

use crate::spec::{Output, Spec};

/// The root output that holds the sensitive ones, by key.
pub const SENSITIVE_OUTPUTS: &str = "sensitive_outputs";

/// Only the engine knows which outputs are sensitive, so the code sorts them. `jsonencode` lifts a mark from any
/// depth. An engine without `issensitive` has a `nonsensitive` that fails on a plain value. No mark is ever removed
/// from a value that is output, so a wrong answer would stop the run rather than show a secret.
const SORTING: &str = r#"
  is_sensitive = {
    for key, value in local.outputs : key => try(issensitive(jsonencode(value)), can(nonsensitive(jsonencode(value))))
  }
  hidden = { for key, value in local.outputs : key => value if local.is_sensitive[key] }
}

output "sensitive_outputs" {
  value     = one([for hidden in [local.hidden] : hidden if anytrue(values(local.is_sensitive))])
  sensitive = true
}
"#;

/// For a spec that has passed its check. It holds names, and no variable's value.
pub fn generate(spec: &Spec) -> String {
    let inputs = || spec.variables.iter().filter(|variable| !variable.environment_variable);
    let mut code = String::new();
    for variable in inputs() {
        let body = if variable.sensitive { "\n  sensitive = true\n" } else { "" };
        code += &format!("variable \"{}\" {{{body}}}\n\n", variable.key);
    }
    code += &format!("module \"operator\" {{\n  source = \"{}\"\n", spec.module.source);
    if !spec.module.version.is_empty() {
        code += &format!("  version = \"{}\"\n", spec.module.version);
    }
    code.extend(inputs().map(|variable| format!("  {0} = var.{0}\n", variable.key)));
    code += "}\n";
    if spec.outputs.is_empty() {
        return code;
    }
    code += "\nlocals {\n  outputs = {\n";
    code.extend(
        spec.outputs.iter().map(|it| format!("    \"{}\" = module.operator.{}\n", it.key, it.module_output_name)),
    );
    code += "  }";
    code += SORTING;
    for Output { key, module_output_name: name } in &spec.outputs {
        let value = format!("one([for value in [module.operator.{name}] : value if !local.is_sensitive[\"{key}\"]])");
        code += &format!("\noutput \"{key}\" {{\n  value = {value}\n}}\n");
    }
    code
}

/// As an upload takes it.
pub fn archive(code: &str) -> SecretText {
    let pack = || -> io::Result<Vec<u8>> {
        let mut header = tar::Header::new_gnu();
        header.set_size(code.len() as u64);
        header.set_mode(0o644);
        let mut archive = tar::Builder::new(GzEncoder::new(Vec::new(), Compression::fast()));
        archive.append_data(&mut header, "main.tf", code.as_bytes())?;
        archive.into_inner()?.finish()
    };
    SecretText::new(BASE64_STANDARD.encode(pack().expect("writing to memory does not fail")))
}

#[cfg(test)]
mod tests {
    use hcl_edit::structure::Body;
    use serde_json::json;

    use super::*;

    #[test]
    fn whatever_passes_the_check_stays_text() {
        let mut rng = fastrand::Rng::with_seed(7);
        let hostile = ["\"", "\\", "\n", "${", "%{", "}", "$", "%", " ", ".", "#", "/*", "=", "é"];
        let mut accepted = 0;
        for _ in 0..2_000 {
            let [source, version, key, output, name] = [(); 5].map(|()| {
                let piece = |_| {
                    let pieces = if rng.u8(..8) == 0 { &hostile[..] } else { &["a", "b-", "_1"] };
                    pieces[rng.usize(..pieces.len())]
                };
                (0..3).map(piece).collect::<String>()
            });
            let spec: Spec = serde_json::from_value(json!({
                "organization": "payments",
                "module": { "source": source, "version": version },
                "variables": [{ "key": key, "value": "hunter2", "sensitive": true }],
                "outputs": [{ "key": output, "moduleOutputName": name }],
            }))
            .unwrap();
            if spec.check().is_err() {
                continue;
            }
            accepted += 1;
            let code = generate(&spec);
            let body: Body = code.parse().expect(&code);
            let kinds: Vec<_> = body.blocks().map(|block| block.ident.as_str()).collect();
            assert_eq!(kinds, ["variable", "module", "locals", "output", "output"], "{code}");
            let module = &body.get_blocks("module").next().unwrap().body;
            let literal = |name| module.get_attribute(name).unwrap().value.as_str();
            assert_eq!((literal("source"), literal("version"), module.len()), (Some(&*source), Some(&*version), 3));
            assert!(
                body.get_blocks("variable").all(|it| it.body.has_attribute("sensitive")) && !code.contains("hunter2")
            );
        }
        assert!((100..1_900).contains(&accepted), "{accepted}");
    }
}
