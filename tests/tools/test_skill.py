import json

import pytest

from tests.support import call, write


def skill(folder, front, body="Straw first."):
    write(f"skills/{folder}/SKILL.md", f"---\n{front}\n---\n{body}")


def listing(model):
    (described,) = (tool["function"] for tool in model.requests[0]["tools"] if tool["function"]["name"] == "skill")
    return described["description"].splitlines()


@pytest.mark.parametrize(
    ("front", "description"),
    [
        ("description: Packs fruit. Use for: plums, pears", "Packs fruit. Use for: plums, pears"),
        ("description: Packs fruit.\n  Use for:\n  - plums\nlicense: MIT", "Packs fruit. Use for: - plums"),
        ("description:\n  Use for: plums", "Use for: plums"),
        ("description: Packs order #12 and others\n# a remark", "Packs order #12 and others"),
        ("description: [Beta] `pack` for @depot", "[Beta] `pack` for @depot"),
        ('description: "Pack" or "box" means this', '"Pack" or "box" means this'),
        ('description: "Packs: \\"all\\"" # a remark', 'Packs: "all"'),
        ("description: >-\n  Packs:\n\n  plums 🍑", "Packs: plums 🍑"),
        ("argument-hint: [fruit] [count]\nallowed-tools: *\nmetadata:\n\ta: b: c\ndescription: Packs", "Packs"),
        ("description: Packs\ndisable-model-invocation: false", "Packs"),
    ],
)
def test_front_matter_is_read_as_people_write_it(front, description, model, ask):
    skill("folder", f"name: pack # a remark\n{front}")
    ask("--skills", "skills", "Pack")
    assert listing(model)[-1] == f"- pack: {description}"


@pytest.mark.parametrize("value", ["true", "True # by hand only", '"true"', "yes"])
def test_a_skill_that_is_not_for_the_model_is_neither_listed_nor_read(value, model, ask):
    skill("pack", "description: Packs")
    skill("ship", f"description: Use for: sending\ndisable-model-invocation: {value}", "Call the lorry.")
    model.says(call("skill", name="ship"), "Done.")
    (step,) = ask("--skills", "skills", "Go")["steps"]
    assert listing(model)[-2:] == ["The skills:", "- pack: Packs"]
    assert step["observation"] == "There is no skill ship. There are: pack."


def test_nor_is_it_read_as_a_file_of_the_skill_around_it(model, ask):
    skill(".", "name: pack\ndescription: Packs")
    skill("ship", "description: Sends\ndisable-model-invocation: true", "Call the lorry.")
    model.says(call("skill", name="pack", file="ship/SKILL.md"), "Done.")
    ask("--skills", "skills", "Go")
    assert "lorry" not in json.dumps(model.requests)
