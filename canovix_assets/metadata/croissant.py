"""A dataset as Croissant 1.0 JSON-LD, with its error findings in a `dataQuality` block."""

import re
from typing import Any

from canovix_assets.config.columns import Column, ColumnType
from canovix_assets.findings.analysis import Analysis
from canovix_assets.metadata.described import Described, explained, without_gaps
from canovix_assets.normalize.periods import period_of_key

_TERMS = """citeAs column equivalentProperty extract field fileObject fileProperty fileSet format includes isLiveDataset
    jsonPath key md5 parentField path recordSet references regex repeated replace samplingRate separator source subField
    transform"""
CONTEXT = {
    "@language": "en",
    "@vocab": "https://schema.org/",
    "sc": "https://schema.org/",
    "cr": "http://mlcommons.org/croissant/",
    "rai": "http://mlcommons.org/croissant/RAI/",
    "dct": "http://purl.org/dc/terms/",
    "dg": "https://datagems.eu/ns/",
    "conformsTo": "dct:conformsTo",
    "data": {"@id": "cr:data", "@type": "@json"},
    "dataType": {"@id": "cr:dataType", "@type": "@vocab"},
    "examples": {"@id": "cr:examples", "@type": "@json"},
    "dataQuality": {"@id": "dg:hasDataQuality", "@type": "@json"},
    **{term: f"cr:{term}" for term in _TERMS.split()},
}
_TYPES = {
    ColumnType.TEXT: "sc:Text",
    ColumnType.INTEGER: "sc:Integer",
    ColumnType.DECIMAL: "sc:Float",
    ColumnType.DATE: "sc:Date",
    ColumnType.TIMESTAMP: "sc:DateTime",
    ColumnType.BOOLEAN: "sc:Boolean",
}
_FILE = "rows.parquet"


def croissant(dataset: Described) -> dict[str, Any]:
    """The whole document."""
    return without_gaps(
        {
            "@context": CONTEXT,
            "@type": "sc:Dataset",
            "conformsTo": "http://mlcommons.org/croissant/1.0",
            "name": dataset.config.id,
            "alternateName": dataset.title,
            "description": dataset.description,
            "url": dataset.page_url or dataset.data_url,
            "license": dataset.licences[0] if len(dataset.licences) == 1 else list(dataset.licences),
            "creator": dataset.publisher and {"@type": "sc:Organization", "name": dataset.publisher},
            "isBasedOn": list(filter(None, dataset.sources.values())),
            "datePublished": min(run.finished_at for run in dataset.runs).date().isoformat(),
            "dateModified": max(run.finished_at for run in dataset.runs).isoformat(timespec="seconds"),
            "temporalCoverage": _coverage(dataset),
            "isLiveDataset": dataset.checksum is None,
            "distribution": [_file(dataset)],
            "recordSet": [_record_set(dataset)],
        }
    )


def _coverage(dataset: Described) -> str | None:
    """The span of the served releases in ISO 8601, which has no form for a quarter or a half."""
    keys = dataset.runs[0].release, dataset.runs[-1].release
    first, last = map(period_of_key, keys)
    if not (first and last):
        return None
    if all(re.fullmatch(r"\d{4}(-\d\d){0,2}", key) for key in keys):
        return "/".join(dict.fromkeys(keys))
    return f"{first.first}/{last.last}"


def _file(dataset: Described) -> dict[str, Any]:
    url = dataset.data_url
    if "://" in url:
        # mlcroissant keeps a download for good, by its URL. The fragment changes with the rows, and is never sent.
        url += f"#{max(dataset.runs, key=lambda run: run.sequence).id}"
    file = {"@type": "cr:FileObject", "@id": _FILE, "name": _FILE, "contentUrl": url, "sha256": dataset.checksum}
    # mlcroissant knows Parquet only by this older media type.
    return without_gaps({**file, "encodingFormat": "application/x-parquet"})


def _record_set(dataset: Described) -> dict[str, Any]:
    name, analysis = dataset.config.id, dataset.analysis
    return without_gaps(
        {
            "@type": "cr:RecordSet",
            "@id": name,
            "name": name,
            "key": [{"@id": f"{name}/{column}"} for column in dataset.key],
            "field": [_field(name, column) for column in dataset.columns],
            "dataQuality": _quality(name, analysis) if analysis.analysed else None,
            "dg:notAnalysedReason": analysis.reason,
        }
    )


def _field(record_set: str, column: Column) -> dict[str, Any]:
    return without_gaps(
        {
            "@type": "cr:Field",
            "@id": f"{record_set}/{column.name}",
            "name": column.name,
            "description": explained(column),
            "dataType": _TYPES[column.type],
            "source": {"fileObject": {"@id": _FILE}, "extract": {"column": column.name}},
        }
    )


def _quality(record_set: str, analysis: Analysis) -> dict[str, Any]:
    errors = [
        {"@type": "dg:DataQualityError", "@id": f"{record_set}/quality/{number}", **finding}
        for number, finding in enumerate(analysis.findings or (), start=1)
    ]
    head = {"@type": "dg:DataQuality", "@id": f"{record_set}/quality", "release": analysis.release}
    return {**head, "summary": analysis.summary, "errors": errors, "faults": list(analysis.faults)}
