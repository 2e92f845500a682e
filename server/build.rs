//! Joins `style/*.css` into one stylesheet: tokens, base, then the rest by name.

use std::{env, fs, io, path::PathBuf};

fn main() -> io::Result<()> {
    // Without this, a new migration file does not trigger a rebuild.
    println!("cargo:rerun-if-changed=migrations");
    println!("cargo:rerun-if-changed=style");

    let mut files: Vec<PathBuf> = fs::read_dir("style")?.map(|entry| Ok(entry?.path())).collect::<io::Result<_>>()?;
    files.retain(|file| file.extension().is_some_and(|extension| extension == "css"));
    files.sort_by_key(|file| (!file.ends_with("tokens.css"), !file.ends_with("base.css"), file.clone()));
    let sheets: Vec<String> = files.iter().map(fs::read_to_string).collect::<io::Result<_>>()?;

    let out_dir = env::var_os("OUT_DIR").ok_or_else(|| io::Error::other("cargo did not set OUT_DIR"))?;
    fs::write(PathBuf::from(out_dir).join("style.css"), sheets.join("\n"))
}
