"""What a Node project needs in a workspace."""

from collections.abc import Iterator
from pathlib import Path

from dispatch_core.toolchain import hookimpl
from dispatch_core.toolchain.workspace import Generated, Relocation, generated
from dispatch_core.toolchains.node.workspace import copies, node_modules

_SCHEMAS = ("*.graphql", "*.gql", "*.proto", "*.prisma", "openapi*", "swagger*", "codegen.*")
_NATIVE_SOURCES = ("*.c", "*.cc", "*.cpp", "*.h", "*.hpp", "*.rs", "binding.gyp")


@hookimpl
def dispatch_borrow(source: Path, target: Path, relocation: Relocation, sources: list[Path]) -> bool:
    if source.name != "node_modules" or not source.is_dir():
        return False
    node_modules.borrow(source, target, relocation, copies=copies.are_needed(tuple(sources)))
    return True


@hookimpl
def dispatch_generated_files(checkout: Path, ignored: list[str]) -> Iterator[Generated]:
    yield from generated(ignored, ("version.js", "version.ts", "next-env.d.ts", "expo-env.d.ts"))
    from_schemas = ("__generated__", "generated", "*.generated.*", "*.gen.ts", "*.gen.js", "*_pb.js", "*_pb.ts")
    yield from generated(ignored, from_schemas, made_from=_SCHEMAS)
    yield from generated(ignored, ("*.node",), made_from=_NATIVE_SOURCES)
    for folder in ignored:
        name = folder.rpartition("/")[2]
        if name == "build":  # where node-gyp leaves an addon
            for addon in (checkout / folder).glob("Release/*.node"):
                yield Generated(str(addon.relative_to(checkout)), _NATIVE_SOURCES)
        elif name in (".svelte-kit", ".nuxt"):  # the project's own tsconfig.json extends this one
            yield Generated(f"{folder}/tsconfig.json")


@hookimpl
def dispatch_variables(relocation: Relocation | None) -> dict[str, str]:
    if relocation and (relocation.workspace / "node_modules/.pnpm").is_dir():
        return {"pnpm_config_verify_deps_before_run": "false"}  # or it would install anew before it ran a script
    return {}


@hookimpl
def dispatch_linked_paths(folder: Path) -> Iterator[Path] | None:
    return node_modules.linked_packages(folder) if folder.name == "node_modules" and folder.is_dir() else None


@hookimpl
def dispatch_edited_dependencies(folder: Path, written: list[Path]) -> list[Path] | None:
    return node_modules.in_packages(folder, written) if folder.name == "node_modules" else None


@hookimpl
def dispatch_install_command(folder: Path, root: Path) -> str | None:
    return node_modules.install_command(folder, root) if folder.name == "node_modules" else None
