import click


@click.command()
@click.option("--stdio", is_flag=True, hidden=True, expose_value=False)  # VS Code's client adds it
def command() -> None:
    """Serve an editor, over the Language Server Protocol on stdio.

    It gives errors as you type, completion, hover, definitions, references and the generated SQL.
    """
    from bloomery.servers.lsp.server import serve

    serve()
