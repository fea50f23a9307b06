"""How a figure names what it is from: its publishers, datasets, releases, licences and caveats."""

from collections.abc import Iterator, Sequence

from canovix_assets.api.pages.rendering import Wording
from canovix_assets.querying.caveats import Caveat, CitedSource
from canovix_assets.querying.redaction import redacted_name
from canovix_assets.release_keys import release_order
from canovix_assets.store import catalog
from canovix_assets.store.entries import StoredDataset
from canovix_assets.store.home import Home

_MOST_CAVEATS = 3


def release_span(words: Wording, releases: Sequence[str]) -> str:
    """Such as "release 2024-03", or "66 releases, 2018-08 to 2024-03"."""
    if len(releases) == 1:
        return words.say("release {release}", release=releases[0])
    return words.say(
        "{count:release|releases}, {first} to {last}", count=len(releases), first=releases[0], last=releases[-1]
    )


def edition(home: Home, words: Wording, source: CitedSource) -> str:
    """The releases that were read. A dataset that has none goes by its file, or by the day that it was loaded."""
    if source.stored.kind != "single":
        return release_span(words, sorted((run.release for run in source.runs), key=release_order))
    run = source.runs[-1]
    files = catalog.source_files(home, run.file_ids) if len(run.file_ids) == 1 else []
    if files:
        return redacted_name(files[0].name)
    return words.say("loaded {when}", when=words.day(run.finished_at or run.started_at))


def credit(home: Home, words: Wording, sources: Sequence[CitedSource]) -> str:
    """The line under a chart. A model's sources and licences are those of the datasets that it read."""
    published = [source for source in sources if not source.stored.is_model] or sources
    names, licences = [], []
    for source in published:
        name = ", ".join(filter(None, (source.stored.publisher, words.heading(source.stored.title))))
        names.append(f"{name} ({edition(home, words, source)})")
        licences += [licence or words.say("not stated") for licence in source.licences]
    return words.say(
        "Source: {sources}. Licence: {licences}. Cleaned by Canovix.",
        sources="; ".join(names),
        licences=list(dict.fromkeys(licences)),
    )


def caveat_notes(words: Wording, stored: StoredDataset, caveats: Sequence[Caveat]) -> Iterator[str]:
    """A line under a chart of `stored` for each of the first caveats, and a count of the others."""
    for caveat in caveats[:_MOST_CAVEATS]:
        place = [] if caveat.stored.id == stored.id else [words.heading(caveat.stored.title)]
        place += [] if caveat.stored.kind == "single" else [caveat.release]
        sentences = " ".join(words.sentences(caveat)[:_MOST_CAVEATS])
        if len(caveat.problems) > _MOST_CAVEATS:
            sentences += " " + words.say("Other caveats: {count:,}.", count=len(caveat.problems) - _MOST_CAVEATS)
        yield f"{', '.join(place)}: {sentences}" if place else sentences
    if len(caveats) > _MOST_CAVEATS:
        yield words.say("Other releases with caveats: {count:,}.", count=len(caveats) - _MOST_CAVEATS)
