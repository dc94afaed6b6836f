"""A command whose input stays open while it runs."""

from contextlib import closing

from dispatch_core.system.background import Background
from dispatch_core.system.process import Command, Pipes
from harness.machine import eventually


def test_it_gets_each_piece_and_sees_the_end_though_a_fork_lives_on():
    pieces, output = iter([b"", b"x" * 200_000, b" last"]), bytearray()
    command = Command(argv=["/bin/cat"], env={}, stdin=b"first ", more_input=lambda: next(pieces, None))
    with closing(Pipes(command, lambda _, chunk: output.extend(chunk))) as pipes, closing(Background(eventually)):
        eventually(lambda: not pipes.pump() and pipes.process.poll() == 0)
        pipes.drain()
    assert output == b"first " + b"x" * 200_000 + b" last"
