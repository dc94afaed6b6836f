"""What reaches the model on each real CLI: the user's instructions and skills, and the files that a task attaches."""

import json
from base64 import b64decode

import pytest

from dispatch_scaffold.model import Say, Shell

PIXEL = b64decode("iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8DwHwAFBQIAX8jx0gAAAABJRU5ErkJggg==")
# The URL's suffix, the model, the user's instructions and skills, and the project's.
BACKENDS = {
    "claude": ("", None, ".claude/CLAUDE.md", ".claude/skills", "CLAUDE.local.md", ".claude/skills"),
    "codex": ("/v1", "gpt-5.5", ".codex/AGENTS.md", ".agents/skills", "AGENTS.md", ".agents/skills"),
    "gemini": ("", "gemini-2.5-pro", ".gemini/GEMINI.md", ".gemini/skills", "GEMINI.md", ".gemini/skills"),
    "copilot": ("/v1", "gpt-4.1", ".copilot/copilot-instructions.md", ".copilot/skills", "AGENTS.md", ".github/skills"),
    "opencode": (
        "/v1", "openrouter/openai/gpt-4.1", ".config/opencode/AGENTS.md", ".claude/skills", "AGENTS.md",
        ".opencode/skills",
    ),
}  # fmt: skip


def skill(folder, name):
    return {f"{folder}/{name}/SKILL.md": f"---\nname: {name}\ndescription: All about the {name}.\n---\nSteps.\n"}


def images_in(request):
    body = json.dumps(request.body)
    return body.count('"image/png"') + body.count("data:image/png;base64,")


@pytest.mark.parametrize("backend", BACKENDS)
def test_the_model_gets_instructions_skills_and_attachments(machine, model, backend):
    suffix, model_name, own_file, own_skills, project_file, project_skills = BACKENDS[backend]
    machine.use_real(backend, model, url_suffix=suffix, model_name=model_name)
    machine.write({own_file: "Rule of the user.", **skill(own_skills, "heron")}, machine.home)
    machine.write({"My Files/screen shot, 1.png": PIXEL, "My Files/a note.txt": "pelican\n"}, machine.home)
    machine.commit({".gitignore": f"{project_file}\n{project_skills.split('/')[0]}/\n"})
    machine.write({project_file: "Rule of the checkout.", **skill(project_skills, "osprey")})

    def script(request):
        note = next(word for word in request.text.split() if word.startswith("/") and word.endswith("a_note.txt"))
        return [Shell(f"cat {note} > seen.txt; echo $PATH >> seen.txt"), Say("Done."), Say("Again.")]

    model.script = script
    image, note = machine.home / "My Files/screen shot, 1.png", machine.home / "My Files/a note.txt"

    record = machine.json("run", backend, "go", "--image", image, "--attach", note)

    assert [file["path"] for file in record["files"]] == ["seen.txt"], record
    patch = machine.dispatch("diff", record["id"]).stdout
    assert "+pelican" in patch
    assert machine.env["PATH"].split(":")[0] in patch  # which a login shell would replace
    told = json.dumps(model.turns[0].body)
    expected = ["Rule of the user.", "Rule of the checkout.", "heron", "osprey"]
    assert [text for text in expected if text not in told] == []
    assert images_in(model.turns[0]) == 1
    if backend in ("claude", "codex"):  # which take an image in another way, or place, on a resume
        assert machine.json("resume", record["id"], "and this", "--image", image)["answer"] == "Again."
        assert images_in(model.turns[-1]) == 2


def test_a_question_gets_ignored_and_imported_instructions_and_uploads_no_mentioned_file(machine, model):
    machine.use_real("claude", model)
    machine.write({".claude/CLAUDE.md": "See @~/notes/style.md", "notes/style.md": "An imported rule."}, machine.home)
    machine.write({"CLAUDE.md": "Rule from above."}, machine.folder)
    machine.commit({".gitignore": "CLAUDE.local.md\n", "mentioned.txt": "pelican"})
    machine.write({"CLAUDE.local.md": "Rule of the checkout."})
    model.script = [Say("Yes.")]

    assert machine.json("ask", "claude", "is @mentioned.txt a path?")["answer"] == "Yes."

    told = model.turns[0].text
    assert all(rule in told for rule in ("An imported rule.", "Rule from above.", "Rule of the checkout."))
    assert "pelican" not in told
