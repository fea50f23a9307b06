"""The manual is true: its tutorial runs, its links lead somewhere, and it leaves nothing out."""

import re
import shlex
from pathlib import Path

import typer.main

from canovix_assets.cli.main import build_app
from canovix_assets.config.dataset import Dataset
from canovix_assets.config.reasons import REASONS

ROOT = Path(__file__).parents[1]
PAGES = {page: page.read_text("utf-8") for page in (ROOT / "README.md", *(ROOT / "docs").glob("*.md"))}
MANUAL = "\n".join(PAGES.values())


def absent(names, text=MANUAL):
    return sorted({name for name in names if not re.search(rf"(?<![\w-]){re.escape(name)}(?![\w-])", text)})


def commands(group, prefix):
    for name, command in getattr(group, "commands", {}).items():
        if not command.hidden:
            yield f"{prefix} {name}", command
            yield from commands(command, f"{prefix} {name}")


def test_the_tutorial(project, cli, monkeypatch):
    monkeypatch.chdir(project.root)
    blocks = re.findall(r'```(\w+)(?: title="(.+?)")?\n(.*?)```', PAGES[ROOT / "docs" / "tutorial.md"], re.DOTALL)
    steps = 0
    for language, file, text in blocks:
        if file:
            Path(file).write_text(text, "utf-8")
        for step in text.split("$ canovix ")[1:] if language == "console" else ():
            command, *shown = step.splitlines()
            result = cli(*shlex.split(command))
            assert result.code == ("failed the gate" in step), result.err
            assert [line for line in shown if line.strip() not in result.out + result.err] == []
            steps += 1
    assert steps > 5


def test_every_command_and_option_is_documented():
    found = dict(commands(typer.main.get_command(build_app()), "canovix"))
    options = [max(option.opts, key=len) for command in found.values() for option in command.params]

    assert absent((name for name in found if name.count(" ") == 1), PAGES[ROOT / "docs" / "commands.md"]) == []
    assert absent(name.split()[-1] for name in found) == []
    assert absent(option for option in options if option.startswith("--")) == []


def test_every_setting_is_documented():
    source = "".join(file.read_text("utf-8") for file in (ROOT / "canovix_assets").rglob("*.py"))
    settings = re.findall(r'"((?:CANOVIX|DATA_QUALITY|ENABLE)_[A-Z_]*[A-Z])"', source)

    assert "CANOVIX_HOME" in settings
    assert absent(settings) == []


def test_every_config_key_and_reason_code_is_documented():
    schema = Dataset.model_json_schema()
    keys = {key for model in (schema, *schema["$defs"].values()) for key in model.get("properties", ())} - {"file"}

    assert absent(keys, PAGES[ROOT / "docs" / "config.md"]) == []
    assert absent(REASONS, PAGES[ROOT / "docs" / "rules.md"]) == []


def test_every_link_leads_somewhere():
    def anchors(text):
        return {re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in re.findall(r"(?m)^#+ (.+)", text)}

    broken = []
    for page, text in PAGES.items():
        for target, anchor in re.findall(r"\]\((?!https?:)([^)#\s]*)#?([^)\s]*)\)", text):
            linked = (page.parent / target).resolve() if target else page
            if not linked.exists() or (anchor and anchor not in anchors(PAGES[linked])):
                broken.append(f"{page.name}: {target}#{anchor}")
    assert broken == []
