fn main() {
    // Without this, a new migration file does not trigger a rebuild.
    println!("cargo:rerun-if-changed=migrations");
}
