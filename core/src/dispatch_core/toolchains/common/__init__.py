"""What projects in any language share, and the little that is known of languages with no toolchain of their own."""

from dispatch_core.toolchain import About

ABOUT = About(
    always_in_use=True,
    dependencies=("/.bundle", "/Pods"),
    build_folders=("build", "_build", "dist", "out", "obj", "bin", "coverage"),
    cache_files=("_cache", ".cache", ".DS_Store"),
    output_variables=("MIX_BUILD_PATH", "MIX_BUILD_ROOT", "BaseOutputPath", "ZIG_LOCAL_CACHE_DIR"),
    withheld_variables=("DIRENV_DIFF", "__MISE_DIFF"),
    path_manifests=("Gemfile", "composer.json", "mix.exs", "pubspec.yaml", "Package.swift"),
    cache_variables={"PRE_COMMIT_HOME": "pre-commit", "CCACHE_DIR": "ccache", "CLANG_MODULE_CACHE_PATH": "clang"},
    workspace_variables={"MISE_TRUSTED_CONFIG_PATHS": "{workspace}"},  # mise runs nothing there until told to
    interpreters=("ruby", "perl", "php", "lua", "Rscript", "pwsh"),
    wrappers=("env", "exec", "command", "time", "timeout", "nice", "nohup", "xvfb-run", "bundle exec"),
    installs=(
        "$MISE_DATA_DIR", "$XDG_DATA_HOME/mise", "~/.local/share/mise", "~/.local/state/mise",
        "~/.config/mise/config.toml", "$ASDF_DIR", "$ASDF_DATA_DIR", "~/.asdf", "~/.asdfrc", "~/.tool-versions",
        "$HOMEBREW_PREFIX", "/home/linuxbrew/.linuxbrew", "~/.linuxbrew", "/opt/homebrew", "~/.nix-profile",
        "~/.guix-profile", "$RBENV_ROOT", "~/.rbenv", "~/.rvm", "~/.ruby-version", "$GEM_HOME", "$GEM_PATH",
        "~/.gem/ruby", "~/.local/share/gem/ruby", "$DOTNET_ROOT", "$FLUTTER_ROOT", "~/.ghcup", "~/.opam", "~/.elan",
        "$PERL5LIB", "$LD_LIBRARY_PATH", "$LIBRARY_PATH", "$CPATH", "$PKG_CONFIG_PATH", "$CMAKE_PREFIX_PATH",
        "~/.config/git/ignore", "~/.config/git/attributes",
        "$XDG_CONFIG_HOME/git/ignore", "$XDG_CONFIG_HOME/git/attributes", "~/.terminfo", "~/.fonts",
        "~/.local/share/fonts",
    ),
    install_settings=(".env", ".env.local", ".envrc", ".git/config", "credentials"),
)  # fmt: skip
