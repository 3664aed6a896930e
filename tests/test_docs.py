"""The manual's commands and Python examples, run on drawn videos with a tiny backbone."""

import re
import shlex
import sys
from pathlib import Path

import pytest
from drawn import draw_demo

import vidseq
from vidseq.cli.main import app

ROOT = Path(__file__).parent.parent


@pytest.fixture(scope="module")
def drawn(tmp_path_factory):
    draw_demo(folder := tmp_path_factory.mktemp("demo"), repeats=2, frames=7)
    return folder


@pytest.fixture
def demo(cli, drawn, backbone, tmp_path, monkeypatch):
    (tmp_path / "demo").symlink_to(drawn)
    monkeypatch.setattr("vidseq.workflows.inputs.DEFAULT_BACKBONE", str(backbone))


@pytest.mark.parametrize("page", ["videos", "captions", "fusion"])
def test_the_commands_run(cli, demo, page):
    commands = re.findall(r"^\$ vidseq (.*)$", (ROOT / f"docs/{page}.md").read_text(), re.MULTILINE)
    assert len(commands) > 3
    for command in commands:
        assert cli(*shlex.split(command), *["--epochs", 1] * command.startswith("train")).out


def test_the_python_examples_run(cli, demo, tmp_path, monkeypatch, capsys):
    *examples, model = re.findall(r"```python\n(.*?)```", (ROOT / "docs/python.md").read_text(), re.DOTALL)
    for example in examples:
        exec(example, {})
    assert "torch.Size([3, " in capsys.readouterr().out

    (tmp_path / "mine.py").write_text(model)
    monkeypatch.syspath_prepend(tmp_path)
    cli("train-action", "demo/videos", "--model", "mine:MaxPool", "--every", 3, "--epochs", 1)
    del sys.modules["mine"]
    assert "VIDSEQ_MODELS=mine" in cli("eval", status=1).err
    monkeypatch.setenv("VIDSEQ_MODELS", "mine")
    assert cli("eval", "--json").json["count"] > 0


def test_the_reference_names_every_command_and_function(cli):
    commands, python = ((ROOT / f"docs/{page}.md").read_text() for page in ("commands", "python"))
    for command in app.registered_commands:
        name = command.name or command.callback.__name__.replace("_", "-")
        assert f"`{name}" in commands
        assert "Example: vidseq" in cli(name, "--help").out
    for name in vidseq.__all__:
        assert getattr(vidseq, name).__name__ in python


def test_links_lead_somewhere():
    for page in (ROOT / "README.md", ROOT / "data/README.md", *ROOT.glob("docs/*.md")):
        for target in re.findall(r"\]\((?!http)([^)#]+)", page.read_text()):
            assert (page.parent / target).exists(), f"{page.name}: {target}"


@pytest.mark.parametrize("config", sorted(ROOT.glob("configs/*.toml")), ids=lambda path: path.stem)
def test_the_papers_settings_train(cli, backbone, videos, images, config):
    action = config.stem.startswith("lrcn-fc")
    small = ["--backbone", backbone, "--layers", "last", "--epochs", 1, "--set", "hidden=8"]
    if action:
        small += ["--fold", 1, "--every", 4, "--set", "rgb.tune_epochs=1", "--set", "flow.tune_epochs=1"]
    command = ["train-action", videos] if action else ["train-caption", images, "--grid", 2, "--set", "samples=2"]
    assert cli(*command, "--config", config, *small, "--json").json["validation"]
