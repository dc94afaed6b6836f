"""The caps on processes, memory and file size. Every case is small and ends by itself."""

import sys

SLEEPERS = "for n in $(seq 40); do sleep 20 & done; wait"


def python(code):
    return f"{sys.executable} -c '{code}'"


def test_too_many_processes_end_the_worker_and_all_of_them(machine, enforcer):
    machine.configure("max_processes = 20")
    record = machine.run(f"touch kept; {SLEEPERS}")
    assert (record["outcome"], record["error"]["kind"]) == ("killed", "resources")
    assert "max_processes" in record["error"]["message"]
    assert [file["path"] for file in record["files"]] == ["kept"]
    assert "sleep" not in [process.name() for process in machine.processes()]


def test_too_much_memory_ends_verify(machine, enforcer):
    machine.configure("max_memory_mb = 60")
    record = machine.run("touch x", "--verify", python('import time; held = b"x" * 120_000_000; time.sleep(20)'))
    assert (record["outcome"], record["verify"]["status"]) == ("verify_failed", "error")
    assert "max_memory_mb" in record["verify"]["tail"]


def test_reserved_and_shared_memory_do_not_count(machine):
    machine.configure("max_memory_mb = 150")
    reserve = "import mmap, os, time; room = mmap.mmap(-1, 1 << 36, mmap.MAP_PRIVATE, prot=0)"
    share = 'held = b"x" * 60_000_000; os.fork(); os.fork(); time.sleep(0.8)'
    assert machine.run(f"touch x; {python(f'{reserve}; {share}')}")["outcome"] == "done"


def test_a_file_stops_growing_at_its_cap(machine, enforcer):
    machine.configure("max_file_mb = 1")
    record = machine.run("touch x", "--verify", "head -c 3000000 /dev/zero > $TMPDIR/big; exit $?")
    assert record["outcome"] == "verify_failed"
    assert any("max_file_mb" in warning for warning in record["warnings"])
