"""Runs the examples in the docs. A block's info string says how:

yaml with a version key   a spec of the page's project, which must pass `check`; other yaml parses
file=PATH                 a file of that project
refused=CODE              added on its own, it gives that error
table=NAME                once `data/` is loaded and the project is built, the table has these rows
project=NAME              belongs to another project: `shop` is built, and `none` is no project
python, pycon             run in the project, in one namespace
console                   each `$` line is run, and prints the lines below it; `...` skips
sh                        not run, but bloomery's commands and flags must exist
"""

import doctest
import json
import re
import shlex
import shutil
from pathlib import Path

import pytest
import yaml
from click.testing import CliRunner

from bloomery.cli import main
from integration_tests.docs.pages import CHECKOUT, PAGES, blocks_of, projects_of
from integration_tests.harness import Project


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    built = Project.create(tmp_path_factory.mktemp("built") / "shop", "dbt", template="shop")
    built.build().ok()
    return built.root


@pytest.mark.parametrize(
    ("name", "blocks"),
    [
        pytest.param(name, blocks, id=f"{page.stem}-{name}")
        for page in PAGES
        for name, blocks in projects_of(page).items()
    ],
)
def test_examples(name, blocks, request, tmp_path, monkeypatch):
    project = Project(tmp_path / name, "dbt")
    if name == "shop":
        shutil.copytree(request.getfixturevalue("shop"), project.root, symlinks=True)
    elif name == "none":
        shutil.copytree(CHECKOUT / "examples", project.root / "examples")
    else:
        CliRunner().invoke(main, ["init", str(project.root), "--template", "empty"])
    monkeypatch.chdir(project.root)

    for block in blocks:
        if block.path and "refused" not in block.options:
            project.write(block.path, block.text)
    if name != "none":
        assert errors() == []

    if any("table" in block.options for block in blocks):
        project.bloomery("load", "data").ok()
        project.build().ok()

    namespace = {"__name__": "example"}
    for block in blocks:
        try:
            run_block(block, project, namespace)
        except Exception as error:
            error.add_note(f"in the block at line {block.line}")
            raise


def errors():
    result = CliRunner().invoke(main, ["check", "--format", "json"])
    assert result.exit_code in (0, 1), result.output
    return json.loads(result.stdout)["errors"]


def run_block(block, project, namespace):
    if code := block.options.get("refused"):
        project.write(block.path, block.text)
        assert code in [error["code"] for error in errors()]
        (project.root / block.path).unlink()
    elif block.path:
        return
    elif table := block.options.get("table"):
        columns, *rows = block.text.splitlines()
        stored = project.sql(f"select {columns} from {table} order by all")
        assert [",".join(map(str, row)) for row in stored] == rows
    elif block.language == "yaml":
        list(yaml.compose_all(block.text))
    elif block.language == "python":
        exec(compile(block.text, "example", "exec"), namespace)
    elif block.language == "pycon":
        test = doctest.DocTestParser().get_doctest(block.text, namespace, "example", None, 0)
        runner = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS)
        assert runner.run(test, clear_globs=False).failed == 0
        namespace.update(test.globs)
    elif block.language == "console":
        run_session(block.text, project)


def expanded(arg, folder):
    return (
        sorted(str(each.relative_to(folder)) for each in folder.glob(arg)) if "*" in arg else [arg]
    )


def run_session(session, project):
    folder = project.root
    for entry in re.split(r"^\$ ", session.replace("\\\n", ""), flags=re.MULTILINE)[1:]:
        line, *expected = entry.splitlines()
        for program, *args in (shlex.split(part, comments=True) for part in line.split(" && ")):
            if program == "cd":
                folder /= args[0]
                continue
            args = [each for arg in args for each in expanded(arg, folder)]
            outcome = project.run(program, *args, cwd=folder)
            assert outcome.returncode == 0 or (outcome.returncode == 1 and expected), outcome.output
        parts = (part for each in expected for part in " ".join(each.split()).split("..."))
        pattern = ".*?".join(re.escape(part.strip()) for part in parts)
        assert re.search(pattern, " ".join(outcome.output.split())), f"{line}\n{outcome.output}"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_commands_and_links_exist(page):
    text = page.read_text(encoding="utf-8")
    scripts = "".join(block.text for block in blocks_of(page) if block.language == "sh")
    for name, rest in re.findall(r"(?:^|&& )bloomery ([a-z]+)([^#&|\n]*)", scripts, re.MULTILINE):
        command = main.get_command(None, name)
        assert command, f"there is no command {name}"
        flags = {flag for parameter in command.params for flag in parameter.opts}
        assert set(re.findall(r"(?<= )--[a-z-]+", rest)) <= flags | {"--help"}, name + rest

    targets = re.findall(r"\]\((?!https?:)([^)#\s]+)", text)
    assert [target for target in targets if not Path(page.parent, target).exists()] == []
