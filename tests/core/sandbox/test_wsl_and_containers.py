"""WSL and containers, acted out on Linux."""

import errno
import os
import subprocess
import sys

import pytest

from dispatch_core.sandbox import enforcers, wsl
from dispatch_core.sandbox.policy import hiding_secrets
from dispatch_core.support.errors import DispatchError
from dispatch_core.system.process import Command

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="WSL and containers are Linux")

# Prints the error number of each attempt. It makes sockets, and connects none.
ATTEMPTS = """
import ctypes, os, socket
libc = ctypes.CDLL(None, use_errno=True)
def attempt(call, *arguments):
    print(ctypes.get_errno() if call(*arguments) < 0 else 0)
for family in (socket.AF_VSOCK, socket.AF_INET, socket.AF_UNIX):
    attempt(libc.socket, family, socket.SOCK_STREAM, 0)
attempt(libc.syscall, 425, 0, None)  # io_uring_setup
print(os.environ.get("WSL_INTEROP"))
"""


def test_under_wsl_neither_worker_nor_verify_can_make_a_socket_that_leads_to_windows(machine, enforcer):
    machine.commit({"attempts.py": ATTEMPTS})
    on_wsl = {"WSL_DISTRO_NAME": "Debian", "WSL_INTEROP": str(machine.folder / "1_interop")}
    record = machine.run("touch x; python attempts.py", "--verify", "python attempts.py", env=on_wsl)
    expected = [str(errno.EPERM), "0", "0", str(errno.ENOSYS), "None"]
    assert record["answer"].split() == record["verify"]["tail"].split() == expected


def test_under_wsl_the_secrets_of_every_windows_profile_are_unreadable(inside, enforcer, monkeypatch):
    drive = inside.folder / "my drives/c"
    secrets = [".ssh/id", ".aws/credentials", ".tool/auth.json", "_netrc", "AppData/Roaming/GitHub CLI/hosts.yml"]
    secrets += ["AppData/Local/Google/Chrome/User Data/Cookies", "AppData/Roaming/Microsoft/Protect/key"]
    files = {f"Users/{user}/{name}": "SECRET\n" for user in ("one", "t w o") for name in secrets}
    files |= {"Users/one/notes": "notes\n", "Users/desktop.ini": ""}
    inside.write(files, drive)
    mount_point = str(drive).replace(" ", r"\040")
    inside.write({"mounts": f"/dev/sdc / ext4 rw 0 0\nC:\\134 {mount_point} 9p rw,aname=drvfs 0 0\n"}, inside.folder)
    monkeypatch.setattr(wsl, "_MOUNTS", inside.folder / "mounts")
    monkeypatch.setenv("WSL_DISTRO_NAME", "Debian")

    command = Command(argv=["cat", *(str(drive / name) for name in files)], env=dict(os.environ))
    policy = hiding_secrets([]).granting("read", ["/", drive])
    with enforcers.confine(command, policy, enforcer).start(stdout=subprocess.PIPE) as process:
        assert process.stdout.read() == b"notes\n"


@pytest.mark.parametrize(("contained", "advice"), [(True, "never use --privileged"), (False, "Install bubblewrap")])
def test_with_no_sandbox_the_advice_fits_the_machine(inside, monkeypatch, contained, advice):
    monkeypatch.setattr(enforcers, "_CONTAINER_MARKS", [str(inside.home)] if contained else [])
    monkeypatch.setattr("dispatch_core.sandbox.landlock.problem", lambda: "this kernel has no Landlock")
    monkeypatch.setenv("PATH", "")
    with pytest.raises(DispatchError, match=advice):
        enforcers.choose_enforcer()
