"""What a toolchain says of a project as a whole."""

from msgspec import Struct


class UsualVerify(Struct):
    """The command with which a project's tests are usually run."""

    command: str
    covers_all_languages: bool = False  # the project's own way to test everything, so no other is run beside it
    alternatives: list[str] = []  # what `dispatch init` tries, in order, if the command runs no test
