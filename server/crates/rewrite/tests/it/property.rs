//! Random code, in which one value of each group has drifted.

use std::fmt::Write;

use fastrand::Rng;
use serde_json::json;

use crate::rig::{Files, Tofu};

const GROUPS: usize = 60;
const MODULE: &str = "variable \"it\" {}\n\noutput \"it\" {\n  value = var.it\n}\n";

struct Writer {
    rng: Rng,
    code: String,
    tfvars: String,
    names: usize,
}

impl Writer {
    /// An expression whose value is a number.
    fn number(&mut self, depth: u32) -> String {
        if depth == 0 {
            return self.rng.u8(1..50).to_string();
        }
        let (inner, other) = (self.number(depth - 1), self.rng.u8(50..99));
        self.names += 1;
        let name = format!("n{}", self.names);
        let mut declare = |text: String, reference: String| {
            writeln!(self.code, "{text}\n").unwrap();
            reference
        };
        match self.rng.u8(..16) {
            0..3 => declare(format!("locals {{\n  {name} = {inner} # kept\n}}"), format!("local.{name}")),
            3 => declare(
                format!("module \"{name}\" {{\n  source = \"./pass\"\n  it     = {inner}\n}}"),
                format!("module.{name}.it"),
            ),
            4 => declare(format!("variable \"{name}\" {{\n  default = {other}\n}}"), format!("(var.{name} + {inner})")),
            5 => {
                writeln!(self.tfvars, "{name} = {{ size = {other} }}\n").unwrap();
                declare(format!("variable \"{name}\" {{}}"), format!("max(var.{name}.size, {inner})"))
            }
            6 => format!("({inner} * 2)"),
            7 => format!("(100 - {inner})"),
            8 => format!("(\"a\" == \"b\" ? {other} : {inner})"),
            9 => format!("lookup({{ x = {other} }}, \"y\", {inner})"),
            10 => format!("merge({{ k = {other} }}, {{ k = {inner} }}).k"),
            11 => format!("try({{}}.missing, {inner})"),
            12 => format!("[for it in [{other}, {inner}] : it + 1][1]"),
            13 => format!("jsondecode(jsonencode({{ k = {inner} }})).k"),
            14 => format!("coalesce(null, {inner})"),
            // Nothing runs this backwards.
            _ => format!("length(sha1(\"${{{inner}}}\"))"),
        }
    }

    /// Returns the address that drifts, and whether the code has a place for its value alone.
    fn group(&mut self, name: &str) -> (String, bool) {
        let depth = self.rng.u32(..5);
        let value = self.number(depth);
        let (repetition, input, key, has_own_place) = match self.rng.u8(..5) {
            0 => ("count = 2".to_owned(), value, "[1]", false),
            1 => (format!("for_each = {{ a = {value}, b = {value} }}"), "each.value".to_owned(), "[\"b\"]", true),
            2 => {
                writeln!(self.code, "resource \"terraform_data\" \"{name}_twin\" {{\n  input = {value}\n}}\n").unwrap();
                ("# It has a twin.".to_owned(), value, "", true)
            }
            _ => ("# It is alone.".to_owned(), value, "", true),
        };
        writeln!(self.code, "resource \"terraform_data\" \"{name}\" {{\n  {repetition}\n\n  input = {input}\n}}\n")
            .unwrap();
        (format!("terraform_data.{name}{key}"), has_own_place)
    }
}

#[test]
fn an_edit_is_right_at_the_first_try_or_is_declared_unresolved() {
    for seed in 0..4 {
        let mut writer = Writer { rng: Rng::with_seed(seed), code: String::new(), tfvars: String::new(), names: 0 };
        let drifted: Vec<_> = (0..GROUPS).map(|n| writer.group(&format!("g{n}"))).collect();
        let files = [("main.tf", writer.code.as_str()), ("terraform.tfvars", &writer.tfvars), ("pass/main.tf", MODULE)];
        let code: Files = files.map(|(path, text)| (path.to_owned(), format!("{}\n", text.trim_end()))).into();
        let tofu = Tofu::new(&code);
        let saved = tofu.objects(&code).unwrap();
        let mut real = saved.clone();
        for (address, _) in &drifted {
            real.get_mut(address).unwrap().1["input"] = json!(writer.rng.u16(3_000..9_000));
        }

        let (revision, plans) = tofu.fix(&code, &real, &[]);
        let edited: Files = code.clone().into_iter().chain(revision.draft.files).collect();
        let unresolved: Vec<_> = revision.unresolved.iter().map(|it| &it.address).collect();
        for (address, object) in tofu.objects(&edited).unwrap() {
            let expected = if unresolved.contains(&&address) { &saved } else { &real };
            assert_eq!(object, expected[&address], "seed {seed}: {address}");
        }
        let hopeless: Vec<_> =
            drifted.iter().filter(|(_, has_own_place)| !has_own_place).map(|(address, _)| address).collect();
        assert!(
            unresolved.len() == hopeless.len() && unresolved.iter().all(|it| hopeless.contains(it)),
            "seed {seed}: {:#?}",
            revision.unresolved
        );
        assert_eq!((plans, revision.is_verified), (2, false), "seed {seed}");
        let changed = code
            .values()
            .zip(edited.values())
            .flat_map(|(old, new)| old.lines().zip(new.lines()))
            .filter(|(old, new)| old != new);
        assert_eq!(changed.count(), GROUPS - hopeless.len(), "seed {seed}: one line for each");
        assert!(edited["main.tf"].matches("# kept").count() == code["main.tf"].matches("# kept").count());
        assert!(tofu.is_formatted(&code) && tofu.is_formatted(&edited), "seed {seed}");
    }
}
