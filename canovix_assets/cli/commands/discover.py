"""`canovix discover`"""

from typing import TYPE_CHECKING, Annotated

import typer

from canovix_assets.cli.output import FormatOption, JsonFlag, OutputFormat, chosen, note, print_json, print_records

if TYPE_CHECKING:
    from canovix_assets.sources.families import Family

app = typer.Typer()


@app.command()
def discover(
    words: Annotated[str, typer.Argument(help="Only families with these words in a title or name.")] = "",
    publisher: Annotated[str | None, typer.Option(help="Only this publisher: its short name, or words of it.")] = None,
    limit: Annotated[int | None, typer.Option(min=1, help="Only the best this many.")] = None,
    as_json: JsonFlag = False,
    form: FormatOption = None,
) -> None:
    """Group the portal's tabular packages into families, best candidates first."""
    from canovix_assets.settings import Settings
    from canovix_assets.sources import families
    from canovix_assets.sources.ckan import portal_packages

    settings = Settings.from_environment()
    note(f"Listing {settings.portal_url}, with {settings.portal_delay:g} s between requests.")
    packages = [one for one in portal_packages(settings, complete=True) if not publisher or one.is_by(publisher)]
    found = [family for family in families.discover(packages) if family.mentions(words)]
    note(f"{len(found):,} families in {len(packages):,} packages.")
    if chosen(as_json, form) is OutputFormat.JSON:
        print_json([_in_full(family) for family in found[:limit]])
    else:
        print_records([_in_brief(family) for family in found[:limit]], chosen(as_json, form))


def _in_brief(family: "Family") -> dict[str, object]:
    return {
        "family": family.name,
        "packages": len(family.members),
        "newest": family.members[-1].release,
        "score": family.score,
        "newest_package": family.newest.name,
        "publisher": family.publisher,
    }


def _in_full(family: "Family") -> dict[str, object]:
    packages = [{"name": one.name, "title": one.title, "release": release} for one, release in family.members]
    described = {"title": family.title, "licence": family.newest.licence, "source": family.source}
    return _in_brief(family) | described | {"packages": packages}
