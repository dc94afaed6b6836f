"""What a Maven or Gradle project needs in a workspace."""

from collections.abc import Iterator

from dispatch_core.toolchain import hookimpl
from dispatch_core.toolchain.workspace import Generated, generated

_SCHEMAS = ("*.proto", "*.avsc", "*.g4", "*.xsd", "*.wsdl", "*.thrift", "openapi*")


@hookimpl
def dispatch_generated_files(ignored: list[str]) -> Iterator[Generated]:
    yield from generated(ignored, ("gradle-wrapper.jar", "maven-wrapper.jar"))  # which a rule for `*.jar` ignores
    yield from generated(ignored, ("src-gen", "src/generated", "src/*/generated"), made_from=_SCHEMAS)
