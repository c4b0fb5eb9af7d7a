"""The requests that the server answers."""

import asyncio
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from lsprotocol import types
from pygls.exceptions import JsonRpcException

from bloomery.servers.lsp.projects import OpenProject
from bloomery.servers.lsp.workspace import Document, Server
from bloomery.targets.hosts import default_engine
from bloomery_core.analysis.editing.assistant import Mention
from bloomery_core.analysis.editing.fixes import fix_for
from bloomery_core.analysis.editing.generated import generated_sql
from bloomery_core.analysis.editing.words import span_of
from bloomery_core.base.errors import BloomeryError
from bloomery_core.engines import get_dialect

SHOW_SQL = "bloomery.showSql"

_Kind = types.CompletionItemKind
_KINDS = {
    "key": _Kind.Property,
    "value": _Kind.EnumMember,
    "function": _Kind.Function,
    "field": _Kind.Field,
    "column": _Kind.Field,
    "relationship": _Kind.Reference,
    "metric": _Kind.Value,
}
_Edit = (
    types.DidChangeTextDocumentParams
    | types.DidSaveTextDocumentParams
    | types.DidCloseTextDocumentParams
)
_Place = types.HoverParams | types.DefinitionParams | types.ReferenceParams

server = Server()


def serve() -> None:
    with TemporaryDirectory(prefix="bloomery-") as scratch:
        server.scratch = Path(scratch)
        server.start_io()


@server.feature(types.INITIALIZED)
async def watch_files(ls: Server, params: types.InitializedParams) -> None:
    """So that a checkout, or another program's edit, is noticed."""
    workspace = ls.client_capabilities.workspace
    watching = workspace and workspace.did_change_watched_files
    if watching and watching.dynamic_registration:
        watchers = [
            types.FileSystemWatcher("**/*.{yaml,yml,sql,py,csv,tsv}"),
            # When a folder is moved or deleted, editors say nothing of the files in it.
            types.FileSystemWatcher("**/*", types.WatchKind.Create | types.WatchKind.Delete),
        ]
        options = types.DidChangeWatchedFilesRegistrationOptions(watchers)
        wanted = types.Registration("files", types.WORKSPACE_DID_CHANGE_WATCHED_FILES, options)
        await ls.client_register_capability_async(types.RegistrationParams([wanted]))


@server.feature(types.WORKSPACE_DID_CHANGE_WATCHED_FILES)
def files_changed(ls: Server, params: types.DidChangeWatchedFilesParams) -> None:
    for project in ls.projects.values():
        if any(ls.may_change(project, each.uri) for each in params.changes):
            project.edited()


@server.feature(types.TEXT_DOCUMENT_DID_OPEN)
async def opened(ls: Server, params: types.DidOpenTextDocumentParams) -> None:
    known = len(ls.projects)
    project, window = ls.touched(params.text_document.uri), ls.client_capabilities.window
    if project and len(ls.projects) > known and window and window.work_done_progress:
        token = str(project.root)
        await ls.work_done_progress.create_async(token)
        ls.work_done_progress.begin(token, types.WorkDoneProgressBegin("Compiling the specs"))
        await project.is_known.wait()
        ls.work_done_progress.end(token, types.WorkDoneProgressEnd())


def edited(ls: Server, params: _Edit) -> None:
    ls.touched(params.text_document.uri)


for _method in (
    types.TEXT_DOCUMENT_DID_CHANGE,
    types.TEXT_DOCUMENT_DID_SAVE,
    types.TEXT_DOCUMENT_DID_CLOSE,
):
    server.feature(_method)(edited)


@server.feature(types.TEXT_DOCUMENT_COMPLETION, types.CompletionOptions(trigger_characters=["."]))
async def complete(ls: Server, params: types.CompletionParams) -> list[types.CompletionItem]:
    if not (document := await ls.document(params.text_document.uri, waits=False)):
        return []
    offset = document.positions.offset(params.position)
    start, found = ls.assistant(document).completions(document.name, offset)
    word = document.positions.range(start, offset)
    return [
        types.CompletionItem(
            label=each.label,
            kind=_KINDS.get(each.kind, _Kind.Class),
            detail=each.detail or None,
            documentation=_markdown(each.documentation) if each.documentation else None,
            sort_text=f"{place:06}",
            text_edit=types.TextEdit(word, each.text),
        )
        for place, each in enumerate(found)
    ]


@server.feature(types.TEXT_DOCUMENT_HOVER)
async def hover(ls: Server, params: types.HoverParams) -> types.Hover | None:
    if not (document := await ls.document(params.text_document.uri)):
        return None
    found = ls.assistant(document).hover(document.name, document.positions.offset(params.position))
    if found is None:
        return None
    return types.Hover(_markdown(found.markdown), document.positions.range(found.start, found.end))


@server.feature(types.TEXT_DOCUMENT_DEFINITION)
async def definition(ls: Server, params: types.DefinitionParams) -> types.Location | None:
    found = await _mention(ls, params)
    if not (found and (at := found[1].thing.at)):
        return None
    there = ls.file(found[0].project, at.file)
    return there.location(*span_of(at, there.text))


@server.feature(types.TEXT_DOCUMENT_REFERENCES)
async def references(ls: Server, params: types.ReferenceParams) -> list[types.Location]:
    if not (found := await _mention(ls, params)):
        return []
    document, mention = found
    mentions = await asyncio.to_thread(ls.assistant(document).references, mention.thing)
    files = {name: ls.file(document.project, name) for name in {each.file for each in mentions}}
    wanted = (each for each in mentions if params.context.include_declaration or not each.declares)
    return [files[each.file].location(each.start, each.end) for each in wanted]


@server.feature(types.TEXT_DOCUMENT_CODE_ACTION)
async def actions(
    ls: Server, params: types.CodeActionParams
) -> list[types.CodeAction | types.Command]:
    if not (document := await ls.document(params.text_document.uri)):
        return []
    only, cursor = params.context.only, params.range.start
    found: list[types.CodeAction | types.Command] = []
    if not only or types.CodeActionKind.QuickFix in only:
        found += _fixes(ls, document, range(cursor.line, params.range.end.line + 1))
    if document.project.snapshot.ir and not only and (table := _table(ls, document, cursor.line)):
        title = f"Show the SQL of {table.partition('.')[2]}"
        found.append(types.Command(title, command=SHOW_SQL, arguments=[document.uri, cursor.line]))
    return found


def _fixes(ls: Server, document: Document, lines: range) -> Iterator[types.CodeAction]:
    for problem in document.project.snapshot.problems:
        is_here = problem.at and problem.at.file == document.name
        if is_here and (fix := fix_for(problem, document.text)):
            diagnostic = ls.diagnostic(problem, document)
            edit = types.TextEdit(document.positions.range(fix.start, fix.end), fix.text)
            if diagnostic.range.start.line in lines or edit.range.start.line in lines:
                yield types.CodeAction(
                    title=f"Change to {fix.text}",
                    kind=types.CodeActionKind.QuickFix,
                    diagnostics=[diagnostic],
                    is_preferred=True,
                    edit=types.WorkspaceEdit({document.uri: [edit]}),
                )


def _table(ls: Server, document: Document, line: int) -> str | None:
    return ls.assistant(document).table_at(document.name, document.positions.end_of(line))


@server.command(SHOW_SQL)
async def show_sql(ls: Server, uri: str, line: int) -> str | None:
    """Opens the SQL of the table that is defined at `line`, and returns it."""
    try:
        document = await ls.document(uri)
        table = document and _table(ls, document, line)
        if not (document and table):
            raise BloomeryError("put the cursor in an entity, a mapping, a mart or a model")
        sql = await asyncio.to_thread(_sql_of, table, document.project)
    except BloomeryError as error:
        ls.window_show_message(types.ShowMessageParams(types.MessageType.Warning, str(error)))
        return None
    file = ls.scratch / f"{table}.sql"
    file.write_text(sql, "utf-8")
    await _open(ls, file)
    return sql


async def _open(ls: Server, file: Path) -> None:
    """Helix opens a document without saying that it can, so every editor is asked."""
    with suppress(JsonRpcException):
        params = types.ShowDocumentParams(file.as_uri(), take_focus=True)
        if (await ls.window_show_document_async(params)).success:
            return
    ls.window_show_message(types.ShowMessageParams(types.MessageType.Info, f"See {file}"))


def _sql_of(table: str, project: OpenProject) -> str:
    folder, ir = project.snapshot.folder, project.snapshot.ir
    if not (folder and ir):
        raise BloomeryError("there is no SQL while the specs have errors")
    dialect = get_dialect(default_engine(project.root))
    if not (sql := generated_sql(ir, table, dialect, folder.naming())):
        raise BloomeryError(f"nothing builds {table}, so it has no SQL")
    title = f"-- Generated by bloomery for {dialect.name}, with every source column taken as text."
    return f"{title}\n-- Edit the specs, not this file.\n\n{sql}"


async def _mention(ls: Server, params: _Place) -> tuple[Document, Mention] | None:
    if not (document := await ls.document(params.text_document.uri)):
        return None
    offset = document.positions.offset(params.position)
    mention = ls.assistant(document).mention_at(document.name, offset)
    return (document, mention) if mention else None


def _markdown(text: str) -> types.MarkupContent:
    return types.MarkupContent(types.MarkupKind.Markdown, text)
