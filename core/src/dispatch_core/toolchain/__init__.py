"""The toolchain seam: the hooks and types through which the core learns about a language."""
