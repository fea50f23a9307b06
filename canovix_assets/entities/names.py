"""The SQL that makes one key of the ways an organisation's name is written."""

#: Capitals may be parted by dots, which are spaces by the time that these are looked for.
_BEFORE = "s ?c|p ?f ?a|i ?i|i ?f|societatea comerciala"
_AFTER = (
    "s ?r ?l(?: ?d)?|s ?a|s ?n ?c|s ?c ?s|s ?c ?a|r ?a|p ?f ?a|i ?i|i ?f|ltd|llc|gmbh|persoana fizica autorizata"
    "|intreprinderea? (?:individuala|familiala)|societate (?:cu raspundere limitata|pe actiuni)"
)
_PUBLIC = "(?:(?:primaria|u ?a ?t) )?(?:comuna|comunei|oras|orasul|orasului|municipiul|municipiului)|primaria"
SHORTEST_KEY = 3


def as_words(name: str) -> str:
    """In lower case, without accents or punctuation, and parted by single spaces."""
    # Dots and lone spaces are the usual gaps, and sparing the pattern each of them halves the time.
    gaps = r"[^\pL\pN ][^\pL\pN]*| [^\pL\pN]+"
    return f"trim(regexp_replace(replace(lower(strip_accents({name})), '.', ' '), '{gaps}', ' ', 'g'))"


def without_form(words: str) -> str:
    return f"regexp_replace(regexp_replace({words}, ' (?:{_AFTER})$', ''), '^(?:{_BEFORE}|{_PUBLIC}) ', '')"


def keyed(source: str) -> str:
    """Adds `name_key` and `is_public` to rows that have a `name`.

    `is_public` is NULL where the name has no legal form. It keeps `Comuna Albac` apart from `Albac SRL`.
    """
    return f"""SELECT * EXCLUDE (words, bare), nullif(replace(bare, ' ', ''), '') AS name_key,
            if(bare = words, NULL, regexp_matches(words, '^(?:{_PUBLIC}) ') AND ends_with(words, bare)) AS is_public
        FROM (SELECT *, {without_form("words")} AS bare FROM (SELECT *, {as_words("name")} AS words FROM {source}))"""
