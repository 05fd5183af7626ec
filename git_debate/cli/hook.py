"""git debate hook"""

import typer

app = typer.Typer(help="The pre-push gate.", no_args_is_help=True)
