"""The Rust toolchain."""

from dispatch_core.toolchain import About

ABOUT = About(
    manifests=("Cargo.toml",),
    sources=(".rs",),
    build_folders=("target",),
    reusable_build_markers=(".rustc_info.json",),
    output_variables=("CARGO_TARGET_DIR", "CARGO_BUILD_TARGET_DIR", "CARGO_BUILD_BUILD_DIR"),
    cache_variables={"CARGO_HOME": "cargo"},
    installs=(
        "$RUSTUP_HOME", "~/.rustup", "$CARGO_HOME/bin", "~/.cargo/bin", "~/.cargo/config.toml",
    ),
)  # fmt: skip
