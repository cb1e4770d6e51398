fn main() {
    // include_dir embeds these files but does not tell Cargo about them.
    println!("cargo:rerun-if-changed=templates");

    // The tests over public repositories are ignored unless their data is given. In CI they always
    // run, so that missing data fails there. Only a compile-time switch can mark a test as ignored.
    println!("cargo:rustc-check-cfg=cfg(expects_test_data)");
    for variable in ["SCAFFOLD_TEST_DATA", "CI"] {
        println!("cargo:rerun-if-env-changed={variable}");
        if std::env::var_os(variable).is_some_and(|value| !value.is_empty()) {
            println!("cargo:rustc-cfg=expects_test_data");
        }
    }
}
