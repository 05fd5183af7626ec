"""git debate comment"""

import typer

app = typer.Typer()
