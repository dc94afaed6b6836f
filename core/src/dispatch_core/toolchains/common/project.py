"""The usual verify command of a project that has a Makefile."""

from dispatch_core.toolchain import hookimpl
from dispatch_core.toolchain.files import Files
from dispatch_core.toolchain.project import UsualVerify
from dispatch_core.toolchains.common import make


@hookimpl
def dispatch_usual_verify(files: Files, folder: str) -> UsualVerify | None:
    makefile = next(filter(None, (files.read(folder + name) for name in make.NAMES)), "")
    goals = {goal for targets, _, _ in make.rules(makefile) for goal in targets.split()}
    if "test" in goals:
        return UsualVerify("make test", covers_all_languages=True)
    if "check" in goals:  # which may only lint
        return UsualVerify("make check")
    return None
