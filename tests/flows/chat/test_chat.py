"""The chat, on a pseudo-terminal."""

import signal

import pexpect
import pytest

from harness.machine import DISPATCH

_READY = "\x1b[?2004h"  # the prompt switches on bracketed paste


class Terminal:
    def __init__(self, machine, *arguments):
        env = machine.env | {"TERM": "xterm", "PROMPT_TOOLKIT_NO_CPR": "1"}
        options = {"cwd": machine.repo, "env": env, "encoding": "utf-8", "timeout": 60, "dimensions": (40, 200)}
        self.child = pexpect.spawn(DISPATCH, ["chat", *arguments], **options)
        self.child.delaybeforesend = None
        self.output()

    def output(self):
        self.child.expect_exact(_READY)
        return self.child.before

    def type(self, keys):
        self.child.send(keys + "\r")
        return self.output()

    def leave(self):
        self.child.sendeof()
        self.child.expect(pexpect.EOF)
        self.child.close()
        assert self.child.exitstatus == 0
        return self.child.before


@pytest.fixture
def terminal(machine):
    opened = []
    yield lambda *arguments: opened.append(Terminal(machine, *arguments)) or opened[-1]
    for one in opened:
        if one.child.isalive():  # `close` would give it only a moment to die
            one.child.kill(signal.SIGKILL)
            one.child.wait()
        one.child.close()


def test_a_task_is_refined_handed_to_another_worker_and_applied(machine, terminal):
    chat = terminal("--with", "sh")
    assert "Nothing has been changed" in chat.type("/diff")
    assert "1 file changed" in chat.type("echo two > a.txt")
    assert "2 turns" in chat.type("echo oops > b.txt")
    assert "+oops" in chat.type("/diff")
    chat.type("/rewind")
    assert "Did you mean 'sh2'" in chat.type("/model sh22")
    chat.type("/model sh2")
    assert "sh2" in chat.type("cp a.txt c.txt")
    assert "\ntwo\r" in chat.type("/ask cat c.txt")
    chat.type("/Rewind")  # to the first worker's files, which the next question sees
    assert "\ntwo\r\na.txt\r" in chat.type("cat a.txt; ls *.txt | tail -n 1")
    chat.type("/direct cp a.txt c.txt")
    assert machine.git("status", "--porcelain") == ""
    chat.type("/apply -m 'two words'")
    assert "not applied" not in chat.leave()
    assert machine.git("status", "--porcelain") == "M a.txt\n?? c.txt"


def test_completion_history_and_resume_reach_across_chats(machine, crew, terminal):
    machine.write({"src/deep/needle.py": ""})
    crew.hire("parrot", "tail -n 1 $PROMPT | tee -a heard.txt")
    chat = terminal("--with", "parrot")
    chat.child.send("read @need")
    chat.child.expect_exact("@src/deep/needle.py")
    chat.child.send("\t")
    chat.child.expect_exact("src/deep/needle.py")
    assert "> read @src/deep/needle.py" in chat.type("")
    session = chat.leave().split()[-1]

    chat = terminal()
    assert session in chat.type("/resume")
    chat.type(f"/resume {session}")
    chat.child.send("\x12needle")  # Ctrl-R searches the history
    chat.child.expect_exact("deep")
    assert "2 turns" in chat.type("\r")
    assert machine.json("show", session)["answer"].strip() == "read @src/deep/needle.py"


def test_a_plan_is_followed_and_ctrl_c_stops_only_the_worker(machine, crew, terminal):
    steps = {
        "Write a plan": "echo Paint it blue\n",
        "Review a change": crew.REVIEW("approve"),
        "Paint it blue": crew.FIX,
    }
    crew.hire(
        "all", "".join(f"if grep -q '{cue}' $PROMPT; then {act} exit; fi\n" for cue, act in steps.items()) + crew.GATE()
    )
    chat = terminal("--with", "all", *crew.CHECK)
    chat.child.send("dawdle\r")
    chat.child.expect_exact("executor all: session")
    chat.child.sendintr()
    assert "Stopped by the user" in chat.output()

    assert "Paint it blue" in chat.type("/plan mend a.txt")
    solved = chat.type("/solve do it")
    assert "review approved" in solved
    assert "planner" not in solved
    assert crew.told(chat.leave().split()[-1]).rstrip().endswith("mend a.txt\n\ndo it")


def test_a_session_that_is_taken_up_sends_nothing_to_its_backends_default_provider(machine, crew, terminal):
    crew.hire("local", crew.FIX)
    session = machine.json("run", "local", "mend a.txt")["id"]
    chat = terminal()
    chat.type(f"/resume {session}")
    assert "Choose one with /model" in chat.type("/ask what changed?")
    assert len(machine.json("sessions")) == 1


def test_taking_up_a_session_of_the_chats_own_worker_keeps_the_model(machine, terminal):
    session = machine.json("route", "echo two > a.txt", "--with", "sh", "--model", "chosen")["id"]
    chat = terminal("--with", "sh", "--model", "chosen")
    chat.type(f"/resume {session}")
    assert "model=chosen" in chat.type("/ask echo model=$MODEL")


def test_a_solves_question_is_answered_in_the_chat_and_the_solve_goes_on(crew, terminal):
    crew.hire("curious", "if [ $TURN = 1 ]; then echo 'QUESTION: which file?'; else echo Mend it; fi")
    crew.hire("doer", crew.FIX)
    crew.hire("friend", crew.REVIEW("approve"))
    crew.set(planner="curious", reviewer="friend")
    chat = terminal("--with", "doer")
    assert "next: type your answer" in chat.type("/solve mend it")
    assert "review approved" in chat.type("a.txt")


def test_every_mode_and_worker_knows_what_was_said_to_the_others(machine, crew, terminal):
    for name in ("first", "second"):
        crew.hire(name, "echo heard: $(grep -o 'WORD[0-9]' $PROMPT | sort -u); echo $TURN >> a.txt; true")
    chat = terminal("--with", "first")
    chat.type("/ask WORD1")
    assert "heard: WORD1 WORD2" in chat.type("/direct WORD2")
    chat.type("/ask WORD3")
    chat.type("/remember WORD4")
    assert "2 turns" in (continued := chat.type("/direct WORD5"))
    assert "WORD3 WORD4 WORD5" in continued
    chat.type("/model second")
    assert "heard: WORD1 WORD2 WORD3 WORD4 WORD5 WORD6" in chat.type("WORD6")
    chat.type("/new")
    assert "heard: WORD4 WORD7\r" in chat.type("/ask WORD7")  # only the project's notes


def test_a_change_is_reviewed_repaired_verified_and_saved_as_a_recipe(machine, crew, terminal):
    crew.hire("doer", "grep -q 'Add b' $PROMPT && touch b.txt\n" + crew.FIX)
    approve, reject = crew.REVIEW("approve"), crew.REVIEW("reject", ("high", "Add b.txt."))
    crew.hire("critic", f"if [ -e b.txt ]; then {approve} else {reject} fi")
    crew.set(reviewer="critic")
    chat = terminal("--with", "doer", *crew.CHECK, "--allow-host", "localhost:1")
    assert "no task to save" in chat.type("/recipe mend")
    chat.type("mend a.txt")
    assert "next: say what to fix" in chat.type("/review")
    chat.type("/model doer")  # a new session does not get round the rejection
    assert "next: /review" in chat.type("see to that")
    assert "ended as rejected" in chat.type("/apply")
    assert "review approved" in chat.type("/review critic --focus 'the new file'")
    assert "next: /diff, /apply" in chat.type("/verify")

    assert "cannot hold --allow-host" in chat.type("/recipe mend")
    saved = machine.json("recipe", "show", "mend")
    assert (saved["task"], saved["options"]) == (
        "mend a.txt\n\nsee to that",
        {"verify": [crew.CHECK[1]], "with": ["doer"]},
    )


def test_the_note_that_a_repair_offers_is_written_only_on_request(machine, terminal):
    chat = terminal("--with", "sh", "--verify", "grep 2 a.txt", "--retries", "1")
    assert "A note for later tasks: Run `grep 2 a.txt`" in chat.type("echo $TURN > a.txt")
    assert not (machine.repo / ".dispatch").exists()
    chat.type("/remember")
    assert (machine.repo / ".dispatch/MEMORY.md").read_text() == "- Run `grep 2 a.txt` before you finish.\n"


def test_a_question_after_an_apply_sees_the_users_own_files(machine, terminal):
    chat = terminal("--with", "sh")
    for line in ("echo two > a.txt", "/ask cat a.txt", "/apply"):
        chat.type(line)
    machine.write({"a.txt": "reworded\n"})
    assert "reworded" in chat.type("cat a.txt")


def test_chat_needs_a_terminal(machine):
    assert "needs a terminal" in machine.dispatch("chat").stderr
