//! Compiles the C files in `src/raw` against the headers of the interpreter that the extension is built for.

use std::path::PathBuf;

/// A build for another platform cannot run its interpreter, and names the folder of that one's headers in this variable.
const HEADERS_VARIABLE: &str = "PYTHON_INCLUDE_DIR";

fn main() {
    pyo3_build_config::use_pyo3_cfgs();
    let include = headers();
    assert!(
        include.join("Python.h").exists(),
        "Python.h is not in {}: install Python's headers (python3-dev on Debian and Ubuntu)",
        include.display()
    );
    println!("cargo::rerun-if-changed=src/raw");
    cc::Build::new()
        .file("src/raw/thread_state.c")
        .file("src/raw/code_hooks.c")
        .file("src/raw/delegation.c")
        .include(include)
        .compile("thread_state");
}

/// A native build ignores the variable, since one that is left over from other work would give wrong offsets.
fn headers() -> PathBuf {
    println!("cargo::rerun-if-env-changed={HEADERS_VARIABLE}");
    let is_native = std::env::var_os("HOST") == std::env::var_os("TARGET");
    if !is_native && let Some(folder) = std::env::var_os(HEADERS_VARIABLE) {
        return folder.into();
    }
    let script = "import sysconfig; print(sysconfig.get_path('include'))";
    let printed = pyo3_build_config::get().run_python_script(script);
    match printed {
        Ok(folder) => folder.trim().into(),
        Err(error) => panic!(
            "cannot ask Python for its headers ({error}); in a build for another platform, set {HEADERS_VARIABLE}"
        ),
    }
}
