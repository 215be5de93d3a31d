"""`medner terms`"""

import typer

app = typer.Typer()
