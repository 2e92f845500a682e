//! Root modules that are joined by contracts, for tests and the benchmark.

/// Each publishes the sites that it and all before it were built in, and the size of the first member.
const CODE: &str = r#"
variable "fabric" { default = "none" }
variable "size" { default = "small" }
variable "broken" { default = false }
variable "upstream" {
  type    = any
  default = {}
}
resource "terraform_data" "it" {
  input = {
    sites = distinct(flatten([var.fabric, [for it in values(var.upstream) : it.sites]]))
    depth = 1 + max(0, [for it in values(var.upstream) : it.depth]...)
    size  = try(values(var.upstream)[0].size, var.size)
  }
  lifecycle {
    precondition {
      condition     = !tobool(var.broken)
      error_message = "It is broken on purpose."
    }
  }
}
output "it" { value = terraform_data.it.output }
"#;

/// The files of the folder `name`, which publishes the contract `name` and consumes those in `reads`.
pub fn module(name: &str, reads: &[impl AsRef<str>]) -> [(String, String); 2] {
    let mut manifest = format!("[[publish]]\nname = '{name}'\noutput = 'it'\n");
    if !reads.is_empty() {
        let pattern = reads.iter().map(AsRef::as_ref).collect::<Vec<_>>().join("|");
        manifest += &format!("[[consume]]\nmatch = '{pattern}'\nvariable = 'upstream'\n");
    }
    [(format!("{name}/main.tf"), CODE.to_owned()), (format!("{name}/lockhouse.toml"), manifest)]
}

pub fn borrowed(files: &[(String, String)]) -> Vec<(&str, &str)> {
    files.iter().map(|(path, text)| (path.as_str(), text.as_str())).collect()
}

/// For each of `count` members, the earlier ones that it reads: one to three, from anywhere before it.
pub fn random_graph(count: usize, seed: u64) -> Vec<Vec<usize>> {
    let mut rng = fastrand::Rng::with_seed(seed);
    let mut reads = |at: usize| {
        let mut picked: Vec<usize> = (0..rng.usize(1..=3).min(at)).map(|_| rng.usize(..at)).collect();
        picked.sort_unstable();
        picked.dedup();
        picked
    };
    (0..count).map(&mut reads).collect()
}
