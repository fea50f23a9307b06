"""Each field's one form, as SQL. The rules are those of the transforms, called on Arrow arrays."""

from collections.abc import Callable
from functools import cache, partial

import pyarrow as pa
import pyarrow.compute as pc
from duckdb import DuckDBPyConnection

from canovix_assets.semantics import identifiers
from canovix_assets.semantics.canonical import Counties
from canovix_assets.semantics.lookups import read_aliases
from canovix_assets.semantics.values import each
from canovix_assets.store.home import Home

Rule = Callable[[pa.Array], pa.Array]

_EMAIL = r"[a-z0-9][a-z0-9._%+-]*@(?:[a-z0-9-]+\.)+[a-z]{2,}"
_TWO_PHONES = r"(?:((?:\d[ .-]?){6}) *(?:/| - )|(\d{9}) ) *([0+])"
_FORMS = {
    "cui": "as_cui({0})",
    "domain": "as_domain({0})",
    # A region abroad is no county of ours, but it still keeps two namesakes apart.
    "county": "coalesce(as_county({0}), upper(strip_accents({0})))",
}


def define_forms(connection: DuckDBPyConnection, home: Home) -> None:
    # The home has no aliases of its own, so these are the shipped ones, and a rebuild needs nothing outside it.
    county: Rule = partial(each, cache(Counties(read_aliases("county", home.path)).find))
    repeating = {"domain": identifiers.domain, "phone": identifiers.phone, "county": county}
    rules = {"cui": identifiers.cui} | {name: partial(_once_per_value, rule) for name, rule in repeating.items()}
    for name, rule in rules.items():
        options = {"type": "arrow", "null_handling": "special"}
        connection.create_function(f"as_{name}", _on_chunks(rule), ["VARCHAR"], "VARCHAR", **options)  # type: ignore[call-overload]


def _on_chunks(rule: Rule) -> Callable[[pa.ChunkedArray], pa.Array]:
    return lambda text: rule(text.combine_chunks().cast(pa.string()))


def _once_per_value(rule: Rule, text: pa.Array) -> pa.Array:
    coded = pc.dictionary_encode(text)
    return rule(coded.dictionary).take(coded.indices) if len(coded.dictionary) else text


def field_sql(field: str, text: str) -> str:
    return _FORMS.get(field, "{0}").format(text)


def contacts_sql(kind: str, text: str) -> str:
    """A list, for a cell often holds several. A slash parts numbers only where another begins: `0264/591234` is one."""
    if kind == "email":
        return f"regexp_extract_all(lower({text}), '{_EMAIL}')"
    parted = rf"regexp_replace({text}, '{_TWO_PHONES}', '\1\2;\3', 'g')"
    return f"[as_phone(trim(part)) FOR part IN regexp_split_to_array({parted}, '[,;|]| (?:sau|si|și|şi) ')]"
