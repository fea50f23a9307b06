"""The one form of each field, as SQL: a name's key, a CUI, a county, a domain, a list of contacts."""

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

#: Capitals may be parted by dots, which are spaces by the time that these are looked for.
_BEFORE = "s ?c|p ?f ?a|i ?i|i ?f|societatea comerciala"
_AFTER = (
    "s ?r ?l(?: ?d)?|s ?a|s ?n ?c|s ?c ?s|s ?c ?a|r ?a|p ?f ?a|i ?i|i ?f|ltd|llc|gmbh|persoana fizica autorizata"
    "|intreprinderea? (?:individuala|familiala)|societate (?:cu raspundere limitata|pe actiuni)"
)
_PUBLIC = "(?:(?:primaria|u ?a ?t) )?(?:comuna|comunei|oras|orasul|orasului|municipiul|municipiului)|primaria"
SHORTEST_KEY = 3


def as_words(name: str) -> str:
    """SQL for a name in lower case, without accents or punctuation, with single spaces between its words."""
    # Dots and lone spaces are the usual gaps, and sparing the pattern each of them halves the time.
    gaps = r"[^\pL\pN ][^\pL\pN]*| [^\pL\pN]+"
    return f"trim(regexp_replace(replace(lower(strip_accents({name})), '.', ' '), '{gaps}', ' ', 'g'))"


def without_form(words: str) -> str:
    """SQL for those words without a legal form, such as SRL or Comuna."""
    return f"regexp_replace(regexp_replace({words}, ' (?:{_AFTER})$', ''), '^(?:{_BEFORE}|{_PUBLIC}) ', '')"


def keyed(source: str) -> str:
    """Adds `name_key` and `is_public` to rows that have a `name`.

    `is_public` is NULL where the name has no legal form. It keeps `Comuna Albac` apart from `Albac SRL`.
    """
    return f"""SELECT * EXCLUDE (words, bare), nullif(replace(bare, ' ', ''), '') AS name_key,
            if(bare = words, NULL, regexp_matches(words, '^(?:{_PUBLIC}) ') AND ends_with(words, bare)) AS is_public
        FROM (SELECT *, {without_form("words")} AS bare FROM (SELECT *, {as_words("name")} AS words FROM {source}))"""


Rule = Callable[[pa.Array], pa.Array]

_EMAIL = r"[a-z0-9][a-z0-9._%+-]*@(?:[a-z0-9-]+\.)+[a-z]{2,}"
_TWO_PHONES = r"(?:((?:\d[ .-]?){6}) *(?:/| - )|(\d{9}) ) *([0+])"


def field_rules(home: Home) -> dict[str, Rule]:
    """The transforms' own rule for each field that has one: CUI, domain, phone and county."""
    # The home has no aliases of its own, so these are the shipped ones, and a rebuild needs nothing outside it.
    county: Rule = partial(each, cache(Counties(read_aliases("county", home.path)).find))
    repeating = {"domain": identifiers.domain, "phone": identifiers.phone, "county": county}
    return {"cui": identifiers.cui} | {name: partial(_once_per_value, rule) for name, rule in repeating.items()}


def define_forms(connection: DuckDBPyConnection, home: Home) -> None:
    """Make those rules available as the SQL functions `as_cui`, `as_domain`, `as_phone` and `as_county`."""
    for name, rule in field_rules(home).items():
        options = {"type": "arrow", "null_handling": "special"}
        connection.create_function(f"as_{name}", _on_chunks(rule), ["VARCHAR"], "VARCHAR", **options)  # type: ignore[call-overload]


def _on_chunks(rule: Rule) -> Callable[[pa.ChunkedArray], pa.Array]:
    return lambda text: rule(text.combine_chunks().cast(pa.string()))


def _once_per_value(rule: Rule, text: pa.Array) -> pa.Array:
    coded = pc.dictionary_encode(text)
    return rule(coded.dictionary).take(coded.indices) if len(coded.dictionary) else text


def contacts_sql(kind: str, text: str) -> str:
    """SQL for the list of contacts in a cell. A slash splits only where a new number begins: `0264/591234` is one."""
    if kind == "email":
        return f"regexp_extract_all(lower({text}), '{_EMAIL}')"
    parted = rf"regexp_replace({text}, '{_TWO_PHONES}', '\1\2;\3', 'g')"
    return f"[as_phone(trim(part)) FOR part IN regexp_split_to_array({parted}, '[,;|]| (?:sau|si|și|şi) ')]"
