"""`bloomery lsp` as an editor meets it: a real process, spoken to over stdio."""

import asyncio
import json
import sys
import tomllib
from pathlib import Path

import pytest
from lsprotocol import types
from pygls.uris import to_fs_path
from pytest_lsp import (
    ClientServerConfig,
    LanguageClient,
    client_capabilities,
    fixture as lsp_fixture,
)

from integration_tests.docs.pages import CHECKOUT, blocks_of
from tests.editing.project import FILES, write_project

pytestmark = pytest.mark.asyncio(loop_scope="module")
ENTITIES, MARTS, MODEL = "specs/entities.yaml", "specs/marts.yaml", "steps/per_order.sql"
MORE = "specs/more.yaml"
COMMAND = [str(Path(sys.executable).with_name("bloomery")), "lsp", "--stdio"]


@lsp_fixture(scope="module", loop_scope="module", config=ClientServerConfig(COMMAND))
async def client(lsp_client: LanguageClient):
    lsp_client.feature(types.CLIENT_REGISTER_CAPABILITY)(lambda params: None)
    capabilities = client_capabilities("visual-studio-code")
    await lsp_client.initialize_session(types.InitializeParams(capabilities=capabilities))
    yield
    await lsp_client.shutdown_session()


class Editor:
    def __init__(self, client, root):
        self.client, self.root, self.texts = client, root, {}

    def uri(self, name):
        return (self.root / name).as_uri()

    def type(self, name, text):
        if name in self.texts:
            document = types.VersionedTextDocumentIdentifier(uri=self.uri(name), version=1)
            change = types.TextDocumentContentChangeWholeDocument(text)
            self.client.text_document_did_change(
                types.DidChangeTextDocumentParams(document, [change])
            )
        else:
            item = types.TextDocumentItem(self.uri(name), "yaml", 0, text)
            self.client.text_document_did_open(types.DidOpenTextDocumentParams(item))
        self.texts[name] = text

    def close(self, name):
        del self.texts[name]
        self.client.text_document_did_close(types.DidCloseTextDocumentParams(self.document(name)))

    def document(self, name):
        return types.TextDocumentIdentifier(self.uri(name))

    def place(self, name, before):
        """The document, and the position after the first `before`, in UTF-16 units."""
        text = self.texts[name]
        *above, line = text[: text.index(before) + len(before)].split("\n")
        position = types.Position(len(above), len(line.encode("utf-16-le")) // 2)
        return {"text_document": self.document(name), "position": position}

    async def errors(self, name, count):
        """Those of a file, once there are so many."""
        async with asyncio.timeout(120):
            while True:
                found = self.client.diagnostics.get(self.uri(name))
                errors = [each for each in found or () if each.severity == 1]
                if found is not None and len(errors) == count:
                    return errors
                await asyncio.sleep(0.02)

    async def actions(self, name, where):
        params = types.CodeActionParams(self.document(name), where, types.CodeActionContext([]))
        return await self.client.text_document_code_action_async(params)


def under(text, where):
    line = text.split("\n")[where.start.line].encode("utf-16-le")
    return line[2 * where.start.character : 2 * where.end.character].decode("utf-16-le")


@pytest.fixture
def editor(client, tmp_path):
    return Editor(client, write_project(tmp_path.resolve() / "a shop"))


async def test_an_error_in_unsaved_text_and_its_fix(editor):
    wrong = "{grain: '🌱 one\u2028 each', key: [iid], source: s, fields: {id: int}}"
    text = FILES[ENTITIES].replace("  order:\n", f"  plant: {wrong}\n  order:\n")
    editor.type(ENTITIES, text := text.replace("\n", "\r\n"))
    [error] = await editor.errors(ENTITIES, 1)
    assert (error.code, under(text, error.range)) == ("MissingReference", "iid")
    assert error.message == "'plant' has no field 'iid'\ndid you mean 'id'?"

    [fix] = await editor.actions(ENTITIES, error.range)
    [edit] = fix.edit.changes[editor.uri(ENTITIES)]
    assert (fix.kind, under(text, edit.range), edit.new_text) == ("quickfix", "iid", "id")
    editor.type(ENTITIES, text.replace("iid", "id"))
    await editor.errors(ENTITIES, 0)
    assert (editor.root / ENTITIES).read_text() == FILES[ENTITIES]


async def test_an_error_in_a_closed_file_goes_when_the_edit_is_dropped(editor):
    editor.type("specs/more.yaml", FILES["specs/more.yaml"].replace("heaviest", "largest"))
    [error] = await editor.errors("steps/heavy.sql", 1)
    assert under(FILES["steps/heavy.sql"], error.range) == "heaviest"
    editor.close("specs/more.yaml")
    await editor.errors("steps/heavy.sql", 0)


async def test_a_change_on_disk_is_noticed(editor, client):
    editor.type(MARTS, FILES[MARTS])
    await editor.errors(MARTS, 0)
    (editor.root / "steps/new.sql").write_text("SELECT nothing FROM line")
    change = types.FileEvent(editor.uri("steps/new.sql"), types.FileChangeType.Created)
    client.workspace_did_change_watched_files(types.DidChangeWatchedFilesParams([change]))
    await editor.errors("steps/new.sql", 1)


def changed_on_disk(editor, name, how):
    changes = [types.FileEvent(editor.uri(name), how)]
    editor.client.workspace_did_change_watched_files(types.DidChangeWatchedFilesParams(changes))


async def test_an_open_file_that_is_renamed_is_not_there_twice(editor):
    editor.type(MARTS, FILES[MARTS] + "oops: 1\n")
    await editor.errors(MARTS, 1)
    (editor.root / MARTS).rename(editor.root / "specs/gold.yaml")
    changed_on_disk(editor, MARTS, types.FileChangeType.Deleted)
    await editor.errors(MARTS, 0)
    editor.type(MARTS, "marts_version: 1\nmarts: {a: {base: lin}}\n")
    await editor.errors(MARTS, 1)


async def test_a_folder_that_the_settings_name_is_made_later(editor):
    editor.type("bloomery.yaml", "")
    await editor.errors("bloomery.yaml", 0)
    (editor.root / "sql").mkdir()
    editor.type("bloomery.yaml", "specs: sql/specs\n")
    await editor.errors("bloomery.yaml", 1)
    (editor.root / "specs").rename(editor.root / "sql/specs")
    changed_on_disk(editor, "sql/specs", types.FileChangeType.Created)
    await editor.errors("bloomery.yaml", 0)


async def test_a_project_leaves_the_errors_of_one_inside_it(editor, client):
    inner = Editor(client, write_project(editor.root / "examples/one"))
    inner.type(MARTS, FILES[MARTS] + "oops: 1\n")
    await inner.errors(MARTS, 1)
    editor.type(MARTS, FILES[MARTS])
    await editor.errors(MARTS, 0)
    assert len(client.diagnostics[inner.uri(MARTS)]) == 1


async def test_an_error_in_a_folded_expression_marks_its_word(editor):
    folded = ">-\n        2 *\n\n        LENGTH('🌱é') * amunt"
    editor.type(MORE, text := FILES[MORE].replace("amount * 2", folded).replace("\n", "\r\n"))
    [error] = await editor.errors(MORE, 1)
    assert under(text, error.range) == "amunt"


async def test_what_only_the_host_refuses(editor):
    (editor.root / "config.yaml").write_text("gateways: {}")
    editor.type(ENTITIES, FILES[ENTITIES].replace("{ref: stg_tariffs}", "{source: [a, b]}"))
    [error] = await editor.errors(ENTITIES, 1)
    assert (error.code, "SQLMesh" in error.message) == ("UnsupportedByTarget", True)


async def test_a_wrong_name_in_a_test(editor):
    text = "tests_version: 1\ntests:\n  a:\n    expect: {parcel: [{wieght: 1}]}\n"
    editor.type("specs/tests.yaml", text)
    [error] = await editor.errors("specs/tests.yaml", 1)
    [fix] = await editor.actions("specs/tests.yaml", error.range)
    assert (under(text, error.range), fix.title) == ("wieght", "Change to weight")


async def test_settings_and_a_file_that_was_never_saved(editor):
    editor.type("specs/new.yaml", "marts_version: 1\nmarts: {a: {base: lin}}\n")
    await editor.errors("specs/new.yaml", 1)
    editor.type("bloomery.yaml", "spec: specs\n")
    [error] = await editor.errors("bloomery.yaml", 1)
    assert "did you mean 'specs'?" in error.message


async def test_a_bare_folder_of_specs(client, tmp_path):
    editor = Editor(client, tmp_path.resolve())
    editor.type("marts.yaml", "marts_version: 1\nmarts: {a: {base: lin}}\n")
    await editor.errors("marts.yaml", 1)


async def test_unsaved_python_is_not_run(editor):
    (editor.root / "steps/model.py").write_text("import bloomery\n")
    editor.type("steps/model.py", f"import bloomery\nopen({str(editor.root / 'ran')!r}, 'w')\n")
    await editor.errors("steps/model.py", 0)
    assert not (editor.root / "ran").exists()


async def test_completion_in_a_project_that_was_opened_broken(editor, client):
    editor.type(
        MARTS,
        FILES[MARTS].replace("keep: [ordered_month, sku], measures: [revenue]}", "keep: [ord"),
    )
    found = await client.text_document_completion_async(
        types.CompletionParams(**editor.place(MARTS, "keep: [ord"))
    )
    [month] = [each for each in found if each.label == "ordered_month"]
    assert (month.detail, under(editor.texts[MARTS], month.text_edit.range)) == ("date", "ord")


async def test_hover_definition_and_references(editor, client):
    editor.type(ENTITIES, text := "\n\n" + FILES[ENTITIES])
    editor.type(MODEL, FILES[MODEL])
    place = editor.place(MODEL, "o.stat")
    hover = await client.text_document_hover_async(types.HoverParams(**place))
    assert hover.contents.value.startswith("`order.status`: string")

    there = await client.text_document_definition_async(types.DefinitionParams(**place))
    assert (there.uri, under(text, there.range)) == (editor.uri(ENTITIES), "status")

    params = types.ReferenceParams(context=types.ReferenceContext(False), **place)
    found = await client.text_document_references_async(params)
    files = [Path(to_fs_path(each.uri)).name for each in found]
    assert files == ["entities.yaml", "metrics.yaml", "more.yaml", "per_order.sql"]


async def test_files_of_the_host_are_left_alone(editor, client):
    editor.type("models/mine.sql", "SELECT sku FROM line")
    place = editor.place("models/mine.sql", "FROM li")
    assert await client.text_document_hover_async(types.HoverParams(**place)) is None
    assert not await client.text_document_completion_async(types.CompletionParams(**place))


async def test_the_generated_sql(editor, client):
    editor.type(MARTS, FILES[MARTS])
    position = editor.place(MARTS, "base: customer")["position"]
    [action] = await editor.actions(MARTS, types.Range(position, position))
    assert action.title == "Show the SQL of customers"
    run = types.ExecuteCommandParams(action.command, action.arguments)
    sql = await client.workspace_execute_command_async(run)
    assert "-- gold.mart_customers\n" in sql
    assert Path(to_fs_path(client.shown_documents[-1].uri)).read_text() == sql

    editor.type(MARTS, FILES[MARTS].replace("base: line", "base: lin"))
    assert await client.workspace_execute_command_async(run) is None
    assert client.messages[-1].message == "there is no SQL while the specs have errors"


async def test_the_documented_settings_start_this_server():
    blocks = {each.language: each.text for each in blocks_of(CHECKOUT / "docs/editors.md")}
    program, name = Path(COMMAND[0]).name, COMMAND[1]
    helix = tomllib.loads(blocks["toml"])["language-server"]["bloomery"]
    assert helix == {"command": program, "args": [name]}
    assert f'cmd = {{ "{program}", "{name}" }}' in blocks["lua"]
    assert f'command: "{program}", args: ["{name}"]' in blocks["js"]
    [library] = json.loads(blocks["json"])["dependencies"]
    assert f'require("{library}/node")' in blocks["js"]
