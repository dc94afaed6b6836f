"""The Node toolchain, for JavaScript and TypeScript."""

from dispatch_core.toolchain import About

ABOUT = About(
    manifests=("package.json",),
    sources=(".js", ".mjs", ".cjs", ".jsx", ".ts", ".mts", ".cts", ".tsx"),
    dependencies=(
        "/node_modules", "/bower_components", "/.pnp.cjs", "/.pnp.loader.mjs", "/.pnp.data.json", "/.yarn",
        "/.yarn/cache", "/.yarn/unplugged", "/.yarn/install-state.gz", "/.yarn/build-state.yml", "/.yarn/__virtual__",
    ),
    output_variables=("NX_CACHE_DIRECTORY", "NX_WORKSPACE_DATA_DIRECTORY", "TURBO_CACHE_DIR", "BUILD_PATH"),
    path_manifests=("pnpm-workspace.yaml",),
    package_files=(".tgz",),
    cache_variables={
        "npm_config_cache": "npm",
        "PNPM_HOME": "pnpm",
        "pnpm_config_store_dir": "pnpm-store",
        "YARN_CACHE_FOLDER": "yarn",
        "YARN_GLOBAL_FOLDER": "yarn-global",
        "BUN_INSTALL_CACHE_DIR": "bun",
    },
    checked_caches=("pnpm", "pnpm-store"),  # pnpm refuses to add to what it installed from another store
    proxy_variables={"YARN_HTTP_PROXY": "http://{host}:{port}", "YARN_HTTPS_PROXY": "http://{host}:{port}"},
    runtime_proxy_variables={"NODE_USE_ENV_PROXY": "1"},  # some releases of Node then print a warning
    build_folders=(".next", ".nuxt", ".svelte-kit", ".turbo"),
    cache_files=(".eslintcache", ".nyc_output"),
    interpreters=("node", "deno", "bun", "tsx", "ts-node"),
    wrappers=("npx", "bunx", "bun run", "deno run", "npm exec", "pnpm exec", "yarn exec", "cross-env"),
    installs=(
        "$NVM_DIR", "~/.nvm", "$FNM_DIR", "~/.local/share/fnm", "$VOLTA_HOME", "~/.volta", "$NODENV_ROOT", "~/.nodenv",
        "~/.nvmrc", "~/.node-version", "$NODE_PATH", "$COREPACK_HOME", "~/.cache/node/corepack",
        "$PLAYWRIGHT_BROWSERS_PATH", "~/.cache/ms-playwright", "~/Library/Caches/ms-playwright",
        "$CYPRESS_CACHE_FOLDER", "~/.cache/Cypress", "~/Library/Caches/Cypress", "~/.cache/puppeteer",
    ),
    install_settings=("etc/npmrc", "versions/node/*/etc/npmrc", "installs/node/*/etc/npmrc", ".npmrc"),
)  # fmt: skip
