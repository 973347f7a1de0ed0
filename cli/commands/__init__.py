"""One module per command. Each defines `command`: a function, or a Typer of subcommands."""
