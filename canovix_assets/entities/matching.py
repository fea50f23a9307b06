"""Which entity each row is about. The strongest identifiers go first, whatever the order of the file.

Most rows of a large feed need no matching: their CUI is theirs alone, and is either new or known with the same values.
`sort_rows` sets those apart in a few scans. Only the other rows, and the entities that they could match, are held in
memory. These are the tables:

    feed_rows   the feed's rows, on disk
    stored      the entities on disk: those of the last build, and those that founding rows have made since
    known       the entities in memory. One that is here replaces its row in `stored`
    seen        the rows to match, each with the `identity` by which it is known
    claims      one row for each identity that is still to be settled
    links       the entity of each identity, and the method that found it
"""

from canovix_assets.entities.feeds import FIELDS, Feed
from canovix_assets.entities.forms import SHORTEST_KEY
from canovix_assets.entities.rows import mapped
from canovix_assets.store.sql import quote_text
from canovix_assets.store.workbench import Workbench

#: `own_domain` is a domain for as long as it identifies someone.
HELD = (*FIELDS, "name_key", "is_public", "own_domain")
KNOWN = ", ".join(
    f"{name} {'BOOLEAN' if name == 'is_public' else 'VARCHAR'}" for name in ("entity_id", "identity", "founder", *HELD)
)

_SAME_NAME = f"""claim.name_key = known.name_key AND length(claim.name_key) >= {SHORTEST_KEY}
    AND coalesce(claim.is_public = known.is_public, true)"""
#: In order. The first that finds any candidate decides.
_METHODS = (
    ("cui", "claim.cui = known.cui"),
    ("domain", "claim.own_domain = known.own_domain"),
    ("name", f"{_SAME_NAME} AND claim.county = known.county"),
    ("name", f"{_SAME_NAME} AND claim.county IS NULL AND known.cui IS NULL AND known.own_domain IS NULL"),
)
#: Tells apart the holders of one CUI.
_SAME_CUI_AND_DOMAIN = ("cui", "claim.cui = known.cui AND claim.own_domain = known.own_domain")
#: Nearly every CUI has one holder and one domain, and so needs none of the weighing that the other claims get.
_BY_PLAIN_CUI = """SELECT claim.identity, entity_id, 'cui', first FROM claims claim JOIN known USING (cui)
    WHERE cui NOT IN (
        FROM disputed UNION SELECT cui FROM known WHERE cui NOT NULL GROUP BY cui HAVING count(*) > 1
    )"""
#: How the name key of a body that has others under it begins.
_AUTHORITIES = "minister|inspectorat|consiliu|institutiaprefect|universitate|academia"
#: How a row joins the earlier rows of its own identity, by tier.
_OWN_METHODS = "['cui', 'domain', 'name', 'name', 'new']"


#: A domain that has been seen under two names or in two counties.
_SHARED = "SELECT domain FROM domains GROUP BY domain HAVING min(name_key) < max(name_key) OR min(county) < max(county)"
#: A CUI that the feed and the register together give several domains. Only a `domain` column raises such a dispute,
#: since a firm that changes its website is still the same firm.
_DISPUTED = """SELECT cui FROM (
        SELECT cui, domain FROM to_match WHERE domain NOT NULL AND domain NOT IN (FROM shared)
        UNION ALL SELECT cui, own_domain FROM known WHERE own_domain NOT NULL
    ) WHERE cui NOT NULL GROUP BY cui HAVING min(domain) < max(domain)"""
#: What a row is known by, strongest first. Rows with one `identity` are one organisation.
_TIER = f"""CASE WHEN cui IS NOT NULL THEN 1 WHEN own_domain IS NOT NULL THEN 2
    WHEN length(name_key) >= {SHORTEST_KEY} THEN if(county IS NOT NULL, 3, 4) WHEN name_key IS NOT NULL THEN 5 END"""


def load_entities(bench: Workbench, condition: str) -> None:
    """Bring the stored entities that meet a condition into `known`."""
    bench.run(f"INSERT INTO known BY NAME FROM (FROM stored WHERE {condition}) ANTI JOIN known USING (entity_id)")


def load_irregular_entities(bench: Workbench) -> None:
    """Load each entity whose id is not its CUI. Any that stays on disk is then the one entity of its CUI."""
    load_entities(bench, "entity_id IS DISTINCT FROM 'RO' || cui")


def sort_rows(bench: Workbench, feed: Feed) -> None:
    """Sort `feed_rows` into `founding` (the `n` of each that makes a new entity), `unchanged` (likewise) and `seen`."""
    bench.run(
        "INSERT INTO domains SELECT domain, name_key, county FROM feed_rows WHERE domain NOT NULL EXCEPT FROM domains"
    )
    bench.table("shared", _SHARED)
    # A row whose name or domain is also that of someone with no CUI may be that someone.
    without_cui = """SELECT name_key, domain FROM feed_rows WHERE cui IS NULL
        UNION SELECT name_key, own_domain FROM known WHERE cui IS NULL"""
    bench.table("without_cui", without_cui)
    contested = """SELECT cui::BIGINT AS number FROM feed_rows GROUP BY number HAVING count(*) > 1 AND number NOT NULL
        UNION SELECT cui::BIGINT FROM known WHERE cui NOT NULL"""
    bench.table("contested", contested)
    values = f"hash({', '.join(field for field, _ in mapped(feed) if field in FIELDS) or 'NULL'})"
    bench.table(
        "sorted",
        f"""SELECT n, CASE
            WHEN cui IS NULL OR cui::BIGINT IN (FROM contested) THEN 'unsorted'
            WHEN held IS NOT NULL THEN if(held = {values}, 'unchanged', 'unsorted')
            WHEN name_key IN (SELECT name_key FROM without_cui) THEN 'unsorted'
            WHEN domain IN (SELECT domain FROM without_cui) THEN 'unsorted'
            ELSE 'founding' END::ENUM ('unsorted', 'founding', 'unchanged') AS kind
        FROM feed_rows LEFT JOIN (
            SELECT cui::BIGINT AS number, {values} AS held FROM stored WHERE entity_id = 'RO' || cui
        ) ON number = cui::BIGINT""",
    )
    for kind in ("unsorted", "founding", "unchanged"):
        bench.run(f"CREATE OR REPLACE VIEW {kind} AS SELECT n FROM sorted WHERE kind = '{kind}'")
    bench.table("to_match", "FROM feed_rows SEMI JOIN unsorted USING (n)")
    load_entities(
        bench,
        """cui IN (SELECT cui FROM to_match) OR name_key IN (SELECT name_key FROM to_match)
        OR own_domain IN (SELECT domain FROM to_match UNION FROM shared)""",
    )
    _identify(bench, feed)


def _identify(bench: Workbench, feed: Feed) -> None:
    """Make `seen`: the rows of `to_match`, each with its `tier` and `identity`."""
    bench.run("UPDATE known SET own_domain = NULL WHERE own_domain IN (FROM shared)")
    bench.table("disputed", _DISPUTED if "domain" in feed.columns else "SELECT cui FROM to_match LIMIT 0")
    by_cui = "concat_ws(' ', 'RO' || cui, if(cui IN (FROM disputed), own_domain, NULL))"
    # A name too short to match on is still an organisation, of which nothing else can be known.
    alone = f"concat_ws(' ', 'alone', {quote_text(feed.stored.id)}, name_key, county, namesake)"
    bench.run(
        f"""CREATE OR REPLACE TABLE seen AS
        SELECT *, CASE tier WHEN 1 THEN {by_cui} WHEN 2 THEN 'domain ' || own_domain WHEN 5 THEN {alone}
            ELSE if(is_public, 'public ', 'name ') || name_key || coalesce(' ' || county, '') END AS identity
        FROM (SELECT *, {_TIER} AS tier FROM (
            SELECT *, if(domain IN (FROM shared), NULL, domain) AS own_domain FROM to_match LEFT JOIN (
                SELECT n, row_number() OVER (PARTITION BY name_key, county ORDER BY n) AS namesake
                FROM feed_rows WHERE length(name_key) < {SHORTEST_KEY}
            ) USING (n)
        ))"""
    )


def match(bench: Workbench, dataset_id: str) -> None:
    """Fill `links` with the entity of each identity in `seen`, and bring `known` up to date."""
    bench.run("CREATE OR REPLACE TABLE links (identity VARCHAR, entity_id VARCHAR, method VARCHAR, first BIGINT)")
    _claim(bench, "(FROM seen WHERE cui IS NOT NULL)")
    _link(bench, _BY_PLAIN_CUI)
    _link(bench, _sole_candidates(_SAME_CUI_AND_DOMAIN))
    _settle(bench, dataset_id)
    bench.table("weaker", "FROM seen WHERE cui IS NULL AND tier IS NOT NULL")
    for (tier,) in bench.run("SELECT DISTINCT tier FROM weaker ORDER BY tier"):
        _claim(bench, f"(FROM weaker WHERE tier = {tier})")
        _settle(bench, dataset_id)
    bench.run("DROP TABLE claims; DROP TABLE weaker")


def _settle(bench: Workbench, dataset_id: str) -> None:
    _link(bench, _sole_candidates(*_METHODS))
    _link(bench, _founded_before(dataset_id))
    _found(bench, dataset_id)


def linked() -> str:
    """SQL for the rows of `seen`, each with its `entity_id` and `match_method`."""
    method = f"if(n = first, method, {_OWN_METHODS}[tier]) AS match_method"
    return f"SELECT seen.* EXCLUDE (identity), entity_id, {method} FROM seen JOIN links USING (identity)"


def _claim(bench: Workbench, rows: str) -> None:
    """Make one claim for each identity, with its commonest name and the first value of each other field.

    Between names that are as common, an authority's comes first, since the units under it borrow its CUI.
    """
    bench.table("repeated", f"SELECT identity FROM {rows} GROUP BY identity HAVING count(*) > 1")
    of_name = ("name", "name_key", "is_public")
    firsts = ", ".join(f"arg_min({name}, {'name_rank' if name in of_name else 'n'})" for name in HELD)
    is_authority = f"coalesce(is_public OR regexp_matches(name_key, '^({_AUTHORITIES})'), false)"
    ranked = f"""SELECT *, (-count(*) OVER (PARTITION BY identity, name_key), NOT {is_authority}, n) AS name_rank
        FROM {rows} SEMI JOIN repeated USING (identity)"""
    bench.table(
        "claims",
        f"""SELECT identity, n AS first, {", ".join(HELD)} FROM {rows} ANTI JOIN repeated USING (identity) UNION ALL
        SELECT identity, min(n), {firsts} FROM ({ranked}) GROUP BY identity""",
    )


def _sole_candidates(*methods: tuple[str, str]) -> str:
    """SQL for the claims that have exactly one candidate, which no other claim wants and nothing contradicts."""
    conflicts = "coalesce(claim.cui != known.cui OR claim.own_domain != known.own_domain, false)"
    candidates = " UNION ALL ".join(
        f"""SELECT claim.identity, entity_id, '{method}' AS method, first, {rank} AS rank, {conflicts} AS conflicts
        FROM claims claim JOIN known ON {condition}"""
        for rank, (method, condition) in enumerate(methods)
    )
    best = f"FROM ({candidates}) QUALIFY rank = min(rank) OVER (PARTITION BY identity)"
    sole = f"FROM ({best}) QUALIFY count(*) OVER (PARTITION BY identity) = 1 AND NOT conflicts"
    return f"SELECT identity, entity_id, method, first FROM ({sole}) QUALIFY count(*) OVER (PARTITION BY entity_id) = 1"


def _founded_before(dataset_id: str) -> str:
    """SQL for the claims that made an entity in an earlier release of this dataset, and must not make another."""
    same = " AND ".join(f"claim.{name} IS NOT DISTINCT FROM known.{name}" for name in ("cui", "own_domain"))
    return f"""SELECT claim.identity, min(entity_id), 'repeated', first FROM claims claim
        JOIN known ON claim.identity = known.identity AND {same} AND known.founder = {quote_text(dataset_id)}
        GROUP BY claim.identity, first"""


def _link(bench: Workbench, matches: str) -> None:
    """Link these claims to their entities. They fill empty fields, and replace no value."""
    bench.table("settled", f"FROM ({matches}) AS matches (identity, entity_id, method, first)")
    if not bench.count("settled"):
        return
    fills = ", ".join(f"{name} = coalesce(known.{name}, claim.{name})" for name in HELD)
    has_gap = " OR ".join(f"(known.{name} IS NULL AND claim.{name} IS NOT NULL)" for name in HELD)
    bench.run(
        f"""INSERT INTO links FROM settled;
        UPDATE known SET {fills} FROM settled JOIN claims claim USING (identity)
        WHERE known.entity_id = settled.entity_id AND ({has_gap})"""
    )
    bench.table("claims", "FROM claims ANTI JOIN settled USING (identity)")


def _found(bench: Workbench, dataset_id: str) -> None:
    """Make a new entity of each remaining claim. Its id comes from its identity, so a rebuild gives the same id."""
    hashed = "'E' || upper(left(md5(identity || ' ' || coalesce(namesakes, 0)), 16))"
    earlier = "SELECT identity, count(*) AS namesakes FROM known WHERE entity_id != identity GROUP BY identity"
    is_first = "identity = 'RO' || cui AND cui NOT IN (SELECT cui FROM known SEMI JOIN claims USING (cui))"
    founded = f"""(SELECT if({is_first}, identity, {hashed}) AS entity_id, claims.*
        FROM claims LEFT JOIN ({earlier}) USING (identity))"""
    bench.run(
        f"""INSERT INTO links SELECT identity, entity_id, 'new', first FROM {founded};
        INSERT INTO known BY NAME SELECT * EXCLUDE (first), {quote_text(dataset_id)} AS founder FROM {founded}"""
    )
