"""`medner corpus`"""

import typer

app = typer.Typer()
