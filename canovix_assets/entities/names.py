"""The SQL that makes one key of the ways an organisation's name is written."""

#: Capitals may be parted by dots, which are spaces by the time that these are looked for.
_BEFORE = "s ?c|p ?f ?a|i ?i|i ?f|societatea comerciala"
_AFTER = (
    "s ?r ?l(?: ?d)?|s ?a|s ?n ?c|s ?c ?s|s ?c ?a|r ?a|p ?f ?a|i ?i|i ?f|ltd|llc|gmbh|persoana fizica autorizata"
    "|intreprinderea? (?:individuala|familiala)|societate (?:cu raspundere limitata|pe actiuni)"
)
SHORTEST_KEY = 3


def name_words(name: str) -> str:
    """In lower case, without accents, punctuation or a legal form, and parted by single spaces."""
    words = rf"trim(regexp_replace(lower(strip_accents({name})), '[^\pL\pN]+', ' ', 'g'))"
    return f"regexp_replace(regexp_replace({words}, ' (?:{_AFTER})$', ''), '^(?:{_BEFORE}) ', '')"


def name_key(name: str) -> str:
    return f"nullif(replace({name_words(name)}, ' ', ''), '')"
