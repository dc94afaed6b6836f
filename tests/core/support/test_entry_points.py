"""What packages offer is read afresh by every command."""

from importlib.metadata import distributions

from dispatch_core.support import entry_points

POINTS = "toy-0.dist-info/entry_points.txt"


def test_it_agrees_with_the_standard_library():
    expected = {}
    for point in (point for package in distributions() for point in package.entry_points):
        if point.group.startswith("dispatch."):
            expected.setdefault(point.group.removeprefix("dispatch."), {}).setdefault(point.name, point.value)
    assert expected["backends"]
    assert {group: entry_points.offered(group) for group in expected} == expected


def test_a_backend_added_by_editing_a_file_in_place_has_its_login_hidden_at_once(machine):
    site = machine.folder / "site"
    machine.write({POINTS: "[dispatch.backends]\n"}, site)
    machine.write({".late-login": "SECRET\n"}, machine.home)
    machine.env["PYTHONPATH"] += f":{site}"
    machine.configure('allow_read = "~"')
    assert machine.run("cat ~/.late-login")["answer"] == "SECRET"
    machine.write({POINTS: "\ufeff[dispatch.backends]\r\n# a = b\r\n\r\nlate=standin_backend\r\n"}, site)
    assert machine.run("cat ~/.late-login; echo tried")["answer"] == "tried"


def test_the_remembered_help_follows_an_install(machine):
    site = machine.folder / "site"
    site.mkdir()
    machine.env["PYTHONPATH"] += f":{site}"
    machine.run("true")
    assert machine.dispatch("--help").stdout == machine.dispatch("--help").stdout
    machine.write({POINTS: "[dispatch.commands]\ntoy = dispatch_core.cli.commands.show:show\n"}, site)
    assert "  toy " in machine.dispatch("--help").stdout
