"""Putting the values that were set by hand into the tables `carried` and `changed`."""

from canovix_assets.history.states import States
from canovix_assets.history.timeline import Stage
from canovix_assets.semantics.personal import mask_text
from canovix_assets.store.decisions import Decision
from canovix_assets.store.sql import quote_name, quote_text
from canovix_assets.store.views import sql_type, text_sql
from canovix_assets.store.workbench import Workbench


def overrule(bench: Workbench, states: States, stage: Stage) -> list[int]:
    """Returns the decisions that took effect. A corrected release or an edited config can leave one with no object."""
    if not stage.decisions:
        return []
    bench.run(
        f"""INSERT INTO carried SELECT _own.* FROM {states.published(stage.run)} _own
        ANTI JOIN carried ON {states.same_key("_own", "carried")}
        WHERE {states.record_key("_own")} IN (SELECT unnest(?))""",
        [[decision.target for decision in stage.decisions]],
    )
    return [decision.id for decision in stage.decisions if _apply(bench, states, stage.run.release, decision)]


def _apply(bench: Workbench, states: States, release: str, decision: Decision) -> bool:
    if (column := states.timeline.fields.get(str(decision.field))) is None:
        return False
    name, field = quote_name(column["name"]), quote_text(column["name"])
    old, new = text_sql(name, column), f"TRY_CAST($2::VARCHAR AS {sql_type(column)})"
    # A value that the column's type would now round, or cannot read, is not applied.
    is_target = f"{states.record_key('carried')} = $1 AND {text_sql(new, column)} IS NOT DISTINCT FROM $2::VARCHAR"
    # The column may have lost its `personal: keep` since the value was set.
    is_plain = decision.value is None or states.timeline.keeps_personal(column["name"])
    given = [decision.target, decision.value if is_plain else mask_text(str(decision.value), states.home.secret)]
    bench.run(
        f"""INSERT INTO changed (record_key, new_value, _release, reason, decision, kind, field, old_value)
        SELECT $1, $2::VARCHAR, $3, $4, $5, 'changed', {field}, {old} FROM carried
        WHERE {is_target} AND {name} IS DISTINCT FROM {new}""",
        [*given, release, decision.reason, decision.id],
    )
    # Of two values for one key the later is kept, so a second decision still remembers what the source said.
    overruled = f"map_concat(MAP {{{field}: {old}}}, coalesce(_overruled, MAP {{}}))"
    return bool(
        bench.run(f"UPDATE carried SET {name} = {new}, _overruled = {overruled} WHERE {is_target}", given)[0][0]
    )
