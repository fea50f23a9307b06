"""Which entity each row is about. The strongest identifiers go first, whatever the order of the file."""

from canovix_assets.entities.feeds import FIELDS
from canovix_assets.entities.names import SHORTEST_KEY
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
#: How a row joins the earlier rows of its own identity, by tier.
_OWN_METHODS = "['cui', 'domain', 'name', 'name', 'new']"


def match(bench: Workbench, dataset_id: str) -> None:
    """Fills `links` with each identity's entity, and brings `known` up to date."""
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
    method = f"if(n = first, method, {_OWN_METHODS}[tier]) AS match_method"
    return f"SELECT seen.* EXCLUDE (identity), entity_id, {method} FROM seen JOIN links USING (identity)"


def _claim(bench: Workbench, rows: str) -> None:
    """One claim for each identity, with the first value of each field. Most have one row, and need no work."""
    bench.table("repeated", f"SELECT identity FROM {rows} GROUP BY identity HAVING count(*) > 1")
    firsts = ", ".join(f"arg_min({name}, n)" for name in HELD)
    bench.table(
        "claims",
        f"""SELECT identity, n AS first, {", ".join(HELD)} FROM {rows} ANTI JOIN repeated USING (identity) UNION ALL
        SELECT identity, min(n), {firsts} FROM {rows} SEMI JOIN repeated USING (identity) GROUP BY identity""",
    )


def _sole_candidates(*methods: tuple[str, str]) -> str:
    """Where two claims want one entity, such as two new CUIs under one name, neither has it."""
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
    """A row that matches no one must not make another new entity with each release that repeats it."""
    same = " AND ".join(f"claim.{name} IS NOT DISTINCT FROM known.{name}" for name in ("cui", "own_domain"))
    return f"""SELECT claim.identity, min(entity_id), 'repeated', first FROM claims claim
        JOIN known ON claim.identity = known.identity AND {same} AND known.founder = {quote_text(dataset_id)}
        GROUP BY claim.identity, first"""


def _link(bench: Workbench, matches: str) -> None:
    """Settle these claims. They fill their entities' gaps, and replace nothing."""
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
    """An id comes from what the entity was first known by, so a rebuild gives it again."""
    hashed = "'E' || upper(left(md5(identity || ' ' || coalesce(namesakes, 0)), 16))"
    earlier = "SELECT identity, count(*) AS namesakes FROM known WHERE entity_id != identity GROUP BY identity"
    is_first = "identity = 'RO' || cui AND cui NOT IN (SELECT cui FROM known SEMI JOIN claims USING (cui))"
    founded = f"""(SELECT if({is_first}, identity, {hashed}) AS entity_id, claims.*
        FROM claims LEFT JOIN ({earlier}) USING (identity))"""
    bench.run(
        f"""INSERT INTO links SELECT identity, entity_id, 'new', first FROM {founded};
        INSERT INTO known BY NAME SELECT * EXCLUDE (first), {quote_text(dataset_id)} AS founder FROM {founded}"""
    )
