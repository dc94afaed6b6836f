"""Apply and rewind keep what git does not record, and cope with real disks and filters."""

import os
from pathlib import Path
from textwrap import dedent

import pytest
from hypothesis import given
from hypothesis import strategies as st

from dispatch_core import api
from dispatch_core.workspaces import line_endings
from harness.machine import DISPATCH, need

LINES = "".join(f"{number}\n" for number in range(20))


def run(script, **options):
    return api.run(api.Task("sh", script, **options))


def mode(path):
    return path.stat().st_mode & 0o777


@pytest.mark.parametrize("setting", ["autocrlf=input", "text=auto", "autocrlf=true"])
def test_the_users_line_endings_reach_the_worker_and_verify_and_survive(inside, setting):
    if setting == "text=auto":
        inside.commit({".gitattributes": "* text=auto\n"})
    else:
        inside.git("config", *f"core.{setting}".split("="))
    files = {"crlf": b"one\r\nend\r\n", "lf": b"one\nend\n", "mixed": b"a\none\r\nb\nc\r\n", "gone": b"x\r\ny\nz\r\n"}
    inside.commit(files | {"moved": b"m\r\nn\r\n", "same": b"s\r\n"})
    script = "git status --porcelain; od -An -c crlf; sed -i s/one/two/ crlf lf mixed; rm gone; mv moved there"
    record = run(script, verify=["test $(wc -c < same) = 3"])
    assert record.verify.status == "passed"
    assert record.answer.split() == [*"one", r"\r", r"\n", *"end", r"\r", r"\n"]

    api.apply(record.id)
    for name in ("crlf", "lf", "mixed"):
        assert (inside.repo / name).read_bytes() == files[name].replace(b"one", b"two")
    assert (inside.repo / "there").read_bytes() == b"m\r\nn\r\n"
    api.rewind(record.id)
    assert {name: (inside.repo / name).read_bytes() for name in files} == files


def test_verify_sees_the_users_endings_in_every_version_that_it_tries(inside):
    inside.git("config", "core.autocrlf", "input")
    inside.commit({"data": b"one\r\n"})
    record = run("sed -i s/one/two/ data", verify=["grep -q '^one.$' data"])
    assert (record.verify.status, record.verify.base_status) == ("failed", "passed")


@pytest.mark.parametrize("attributes", ["", "* -text\n", "* text=auto\n"])
def test_a_change_of_endings_that_git_records_is_applied(inside, attributes):
    inside.commit({"data": b"one\r\nend\r\n"})
    inside.commit({".gitattributes": attributes})
    api.apply(run("printf 'one\\nend\\n' > data").id)
    assert (inside.repo / "data").read_bytes() == b"one\nend\n"


@given(st.lists(st.sampled_from([b"\n", b"\r\n"]), min_size=1, max_size=12), st.data())
def test_unchanged_lines_keep_their_endings(tmp_path_factory, endings, data):
    model, path = (tmp_path_factory.getbasetemp() / name for name in ("model", "path"))
    lines = [b"line %d%s" % pair for pair in enumerate(endings)]
    model.write_bytes(b"".join(lines))
    at = data.draw(st.integers(0, len(lines)))
    path.write_bytes(b"".join([*lines[:at], b"new\n", *lines[at:]]).replace(b"\r", b""))
    if runs := line_endings.endings_like(model, path):
        line_endings.set_endings(path, runs)
    written = path.read_bytes().splitlines(keepends=True)
    assert (written.pop(at).strip(), written) == (b"new", lines)


@pytest.mark.parametrize("in_place", [False, True])
def test_a_private_file_stays_private_when_renamed_or_restored(inside, in_place):
    inside.commit({"old": LINES, "vault/gone": "secret\n"})
    private = {"old": 0o600, "vault/gone": 0o600, "vault": 0o700}
    for name, wanted in private.items():
        (inside.repo / name).chmod(wanted)
    record = run("mv old new; rm -r vault", in_place=in_place, apply=not in_place)
    assert (mode(inside.repo / "new"), (inside.repo / "vault").exists()) == (0o600, False)
    api.rewind(record.id)
    assert {name: mode(inside.repo / name) for name in private} == private


def test_a_save_during_a_slow_filter_is_merged(inside):
    inside.commit({"a.txt": LINES, ".gitattributes": "a.txt filter=slow\n"})
    name = run("sed -i s/^2$/worker/ a.txt").id
    saves_once = f"[ -e ~/saved ] || {{ touch ~/saved; echo saved >> {inside.repo}/a.txt; }}; cat"
    inside.git("config", "filter.slow.smudge", saves_once)
    api.apply(name)
    assert (inside.repo / "a.txt").read_text() == LINES.replace("\n2\n", "\nworker\n") + "saved\n"

    inside.git("config", "filter.slow.smudge", f"echo again >> {inside.repo}/a.txt; cat")
    with pytest.raises(api.Conflict, match=r"kept saving a\.txt"):
        api.rewind(name)
    assert ((inside.repo / "a.txt").read_text().split()[-4:], api.show(name).applied) == (
        ["saved", *["again"] * 3],
        True,
    )


def test_a_filter_that_fails_changes_nothing(inside):
    inside.commit({".gitattributes": "a.txt filter=broken\n"})
    name = run("echo two > a.txt").id
    inside.git("config", "filter.broken.smudge", "false")
    with pytest.raises(api.DispatchError, match="Nothing was changed"):
        api.apply(name)
    assert (inside.repo / "a.txt").read_text() == "one\n"


def test_a_file_that_the_patch_itself_hands_to_lfs_arrives_whole(inside):
    need("git-lfs")
    inside.git("lfs", "install", "--local")
    inside.commit({".gitattributes": "*.md text\n"})
    api.apply(run("echo '*.bin filter=lfs -text' >> .gitattributes; echo content > big.bin").id)
    assert (inside.repo / "big.bin").read_text() == "content\n"


def test_nothing_is_written_through_an_ignored_link(inside):
    name = run("mkdir out; echo x > out/file").id
    inside.write({".git/info/exclude": "out\n"})
    (inside.repo / "out").symlink_to(inside.home)
    with pytest.raises(api.Conflict, match="in the way: out"):
        api.apply(name)
    assert not (inside.home / "file").exists()


def test_a_rewind_keeps_a_copy_of_what_it_removes(inside):
    name = run("echo two > a.txt; echo new > added", apply=True).id
    copies = Path(api.rewind(name).warnings[-1].split()[-1])
    assert {path.name: path.read_text() for path in copies.iterdir()} == {"a.txt": "two\n", "added": "new\n"}


def test_a_full_checkout_on_another_file_system_than_the_state(machine):
    disk = machine.folder / "disk"
    disk.mkdir()
    script = f"""
        set -e; mount -t tmpfs -o size=4m none {disk}; cp -r . {disk}/repo; cd {disk}/repo
        mkdir mounted; mount -t tmpfs none mounted; echo mine | tee -a a.txt > mounted/b.txt
        {DISPATCH} run sh 'head -c 2000000 /dev/urandom > big; echo worker | tee -a a.txt mounted/b.txt' > /dev/null
        id=$(ls $DISPATCH_HOME/sessions); head -c 3300000 /dev/zero > ../filler
        {DISPATCH} apply $id 2>&1 || echo "exit $?"
        echo $(ls -A) $(cat a.txt mounted/b.txt); rm ../filler
        {DISPATCH} apply $id > /dev/null; echo $(ls -A . mounted) $(cat a.txt mounted/b.txt)
        {DISPATCH} rewind $id &> /dev/null; echo $(ls -A) $(cat a.txt mounted/b.txt)
    """
    done = machine.execute([need("unshare"), "--mount", "--map-root-user", "bash", "-c", script])
    assert done.stdout.splitlines()[-5:] == [
        "Nothing was changed.",
        "exit 2",
        ".git a.txt mounted one mine mine",
        ".: .git a.txt big mounted mounted: b.txt one mine worker mine worker",
        ".git a.txt mounted one mine mine",
    ], done.stderr


@pytest.mark.skipif(not os.path.exists("/proc/self/status"), reason="needs /proc")
def test_a_large_file_is_streamed(machine):
    name = machine.run("head -c 30000000 /dev/zero > big")["id"]
    growth_in_kb = """
        import sys
        from dispatch_core import api
        peak = lambda: int(open("/proc/self/status").read().partition("VmHWM:")[2].split()[0])
        before = peak()
        api.apply(sys.argv[1]), api.rewind(sys.argv[1])
        print(peak() - before)
    """
    assert int(machine.execute(["python", "-c", dedent(growth_in_kb), name]).stdout) < 20_000


def test_a_name_that_is_not_utf8_is_applied_and_rewound(inside):
    name = os.fsdecode(b"caf\xe9")
    inside.commit({name: "old\n"})
    (inside.repo / name).chmod(0o600)
    record = run("rm caf*", apply=True)
    assert (record.applied, (inside.repo / name).exists()) == (True, False)
    api.rewind(record.id)
    assert ((inside.repo / name).read_text(), mode(inside.repo / name)) == ("old\n", 0o600)
