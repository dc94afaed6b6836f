"""The built-in toolchains. They use only `dispatch_core.toolchain`, as a third party would."""
