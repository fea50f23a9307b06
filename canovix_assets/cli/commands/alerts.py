"""`canovix alerts`"""

from typing import Annotated

import typer

from canovix_assets.cli.output import FormatOption, JsonFlag, chosen, note, print_rows
from canovix_assets.phrases import counted

app = typer.Typer()


@app.command()
def alerts(
    everything: Annotated[bool, typer.Option("--all", help="Also list what has recovered.")] = False,
    test: Annotated[bool, typer.Option("--test", help="Send a test message to every receiver.")] = False,
    as_json: JsonFlag = False,
    form: FormatOption = None,
) -> None:
    """List what needs a person, and send any alerts that are waiting."""
    from canovix_assets.alerts.delivery import deliver, send_test
    from canovix_assets.alerts.health import close_obsolete
    from canovix_assets.alerts.outbox import history
    from canovix_assets.settings import Settings
    from canovix_assets.store.home import Home

    settings = Settings.from_environment()
    if test:
        note(f"A test message was taken by {counted(send_test(settings), 'receiver')}.")
        return
    home = Home.open(settings)
    close_obsolete(home, settings.configs)
    deliver(home, settings)
    with home.read() as connection:
        rows = history(connection, standing_only=not everything)
    print_rows(("time", "dataset", "level", "title", "details", "sent"), rows, chosen(as_json, form))
