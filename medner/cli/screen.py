"""`medner screen`"""

import typer

app = typer.Typer()
