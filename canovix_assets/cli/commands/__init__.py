"""One module per group of commands. Each has a Typer `app`, and imports heavy modules only when run."""

#: The modules, under the headings of `canovix --help`.
PANELS = {
    "Start": ("init", "clean", "tables", "up"),
    "Add datasets": ("discover", "scaffold", "onboard", "ingest"),
    "Read them": ("list", "query", "quality", "explain", "findings", "records", "entities", "metadata"),
    "Run a server": ("serve", "mcp", "keys", "alerts", "maintain"),
}
