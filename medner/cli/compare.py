"""`medner compare`"""

import typer

app = typer.Typer()
