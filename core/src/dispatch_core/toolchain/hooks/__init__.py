"""The hook specifications, in one module for each topic. A toolchain implements them in a module of the same name."""

import pluggy

hookspec = pluggy.HookspecMarker("dispatch")
hookimpl = pluggy.HookimplMarker("dispatch")
