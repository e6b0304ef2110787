//! Builds the kernel crate, and puts the path of its PTX in `KERNEL_PTX`.

use std::env;
use std::path::{Path, PathBuf};
use std::process::Command;

const TARGET: &str = "nvptx64-nvidia-cuda";

fn main() {
    let kernel = Path::new("../kernel");
    for input in ["src", "Cargo.toml", "Cargo.lock", ".cargo"] {
        println!("cargo::rerun-if-changed={}", kernel.join(input).display());
    }

    // A folder of its own, because the outer cargo holds the lock on the usual one.
    let target_dir = PathBuf::from(env::var_os("OUT_DIR").expect("cargo sets OUT_DIR"));
    let status = Command::new(env::var_os("CARGO").expect("cargo sets CARGO"))
        // cargo looks for `.cargo/config.toml` from the folder that it starts in.
        .current_dir(kernel)
        .args(["build", "--release", "--target", TARGET, "--target-dir"])
        .arg(&target_dir)
        .env("CARGO_BUILD_BUILD_DIR", &target_dir)
        // The host's flags. Even when empty they would replace the kernel's `rustflags`, and the
        // PTX would silently be for rustc's default architecture.
        .env_remove("CARGO_ENCODED_RUSTFLAGS")
        // Under `cargo clippy`, this would apply the host's lint options to the kernel.
        .env_remove("RUSTC_WORKSPACE_WRAPPER")
        .status()
        .expect("cargo starts");
    assert!(
        status.success(),
        "the kernel did not build. It needs rust-ptx-linker, the {TARGET} target, \
         and nightly Rust or RUSTC_BOOTSTRAP=1"
    );

    let ptx = target_dir.join(TARGET).join("release/kernel.ptx");
    println!("cargo::rustc-env=KERNEL_PTX={}", ptx.display());
}
