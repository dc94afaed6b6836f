"""The arguments of `go test`, as `go help test`, `go help testflag` and `go help build` give them."""

from msgspec import Struct

_TAKE_A_VALUE = """
    C asmflags bench benchtime blockprofile blockprofilerate buildmode compiler count covermode coverpkg coverprofile
    cpu cpuprofile exec fuzz fuzzminimizetime fuzztime gccgoflags gcflags installsuffix ldflags list memprofile
    memprofilerate mod modfile mutexprofile mutexprofilefraction o outputdir overlay p parallel pgo pkgdir run shuffle
    skip tags timeout toolexec trace vet
"""


class Arguments(Struct):
    before: list[str]  # the words before the packages
    packages: list[str]
    after: list[str]
    flags: dict[str, str]  # by name, with those of GOFLAGS


def parse(words: list[str], goflags: str) -> Arguments:
    """Split what follows `go test`. The packages are the first run of words that are no flag and no flag's value."""
    arguments = Arguments([], [], [], {})
    for word in goflags.split():
        name, _, value = word.lstrip("-").partition("=")
        arguments.flags[name] = value
    rest = list(words)
    while rest and rest[0] not in ("-args", "--args", "--"):
        word = rest.pop(0)
        if not word.startswith("-") and not arguments.after:
            arguments.packages.append(word)
            continue
        taken = [word]
        if word.startswith("-"):
            name, has_value, value = word.lstrip("-").removeprefix("test.").partition("=")
            if name in _TAKE_A_VALUE.split() and not has_value and rest:
                value = rest.pop(0)
                taken.append(value)
            arguments.flags[name] = value
        (arguments.after if arguments.packages else arguments.before).extend(taken)
    arguments.after += rest
    return arguments
