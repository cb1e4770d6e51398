fn main() {
    // include_dir embeds these files but does not tell Cargo about them.
    println!("cargo:rerun-if-changed=templates");
}
