"""Becomes `sitecustomize`. Every Python that the command starts loads it, so even Python 2 must be able to parse it."""

import os
import sys

if __name__ == "sitecustomize":
    if sys.hexversion >= 0x03060000:
        __import__("_dispatch_recorder").watch()
    sys.path[:] = [path for path in sys.path if path != os.path.dirname(os.path.abspath(__file__))]

    # Run the module of the same name that this one hides.
    this = sys.modules.pop(__name__)
    try:
        __import__(__name__)
    except ImportError:
        sys.modules[__name__] = this
