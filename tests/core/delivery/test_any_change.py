"""Any change, with odd names and contents, is applied and undone exactly."""

import os
import shutil

from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from dispatch_core import api
from dispatch_core.delivery import checkout
from dispatch_core.delivery.journal import Journal
from dispatch_core.engine.work.patches import PendingPatch

NAMES = st.sampled_from(["a", "a/b", "a/b/c", "sp ace", '"q"', "-x", "t\tab", "new\nline", "é", "\udcff", ":(x)*"])
CONTENT = st.tuples(st.sampled_from(["file", "program", "link"]), st.binary(max_size=12) | st.just(b"x \r\ny\n" * 9))
TREES = st.dictionaries(NAMES, CONTENT, max_size=5)


def lay_out(root, tree):
    for path in root.iterdir():
        if path.name != ".git":
            shutil.rmtree(path) if path.is_dir() and not path.is_symlink() else path.unlink()
    for name, (kind, data) in tree.items():
        if not any(other.startswith(f"{name}/") for other in tree):
            (path := root / name).parent.mkdir(parents=True, exist_ok=True)
            if kind == "link":
                path.symlink_to(data.hex() or ".")
            else:
                path.write_bytes(data)
                os.chmod(path, 0o755 if kind == "program" else 0o644)


@settings(max_examples=25, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(TREES, TREES)
def test_any_change_applies_and_is_undone_exactly(inside, before, after):
    repository = api.Repository.find(inside.repo)
    lay_out(inside.repo, after)
    result = repository.snapshot()
    lay_out(inside.repo, before)
    base = repository.snapshot()

    files = PendingPatch(repository.git, base, result, inside.folder / "patch").finish()
    assert bool(files) == (repository.tree(base) != repository.tree(result))
    inside.git("apply", "--allow-empty", "--whitespace=nowarn", inside.folder / "patch")
    assert repository.visible_tree() == repository.tree(result)
    for start, end in ((result, base), (base, result)):
        checkout.land(
            repository, Journal(inside.folder / "journal"), checkout.Request(base=start, result=end, purpose={})
        )
        shutil.rmtree(inside.folder / "journal")
        assert repository.visible_tree() == repository.tree(end)
