from dispatch_core import api


def test_a_line_that_a_crash_cut_short_costs_no_later_entry(tmp_path):
    journal = api.Journal(tmp_path / "journal.jsonl", str)
    journal.add("first")
    with journal.path.open("ab") as file:
        file.write(b'"cut sh')
    journal.add("next")
    assert journal.read()[0] == ["first", "next"]
