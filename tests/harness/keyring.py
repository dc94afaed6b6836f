"""A real system keyring, on a bus of its own."""

import os
import subprocess
from contextlib import ExitStack, contextmanager

from harness.machine import eventually, need

_WHO_OWNS_IT = [
    *("dbus-send", "--session", "--print-reply", "--dest=org.freedesktop.DBus", "/"),
    *("org.freedesktop.DBus.GetNameOwner", "string:org.freedesktop.secrets"),
]


@contextmanager
def system_keyring(machine):
    """Run GNOME's keyring, unlocked, for the machine's commands."""
    bus = machine.env["DBUS_SESSION_BUS_ADDRESS"] = f"unix:abstract=dispatch-test-{os.getpid()}"
    with ExitStack() as running:

        def start(program, *arguments):
            pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
            process = running.enter_context(subprocess.Popen([need(program), *arguments], env=machine.env, **pipes))
            running.callback(process.terminate)
            return process

        start("dbus-daemon", "--session", "--print-address", f"--address={bus}").stdout.readline()
        with start("gnome-keyring-daemon", "--foreground", "--unlock", "--components=secrets").stdin as password:
            password.write(b"password")
        eventually(lambda: machine.execute(_WHO_OWNS_IT).returncode == 0)
        yield
