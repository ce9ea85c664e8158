"""Refusing a second spelling of a name, which would silently make two things of one."""

import re
from collections.abc import Collection
from typing import TYPE_CHECKING

from evalstore.errors import InputError
from evalstore.formats.reading.problems import plain_spelling

if TYPE_CHECKING:
    from evalstore.inputs.merge import Merge

_MINE = "where dataset = :dataset"
TOPICS = " union all ".join(
    f"select topic from {table} {_MINE}"
    for table in ("articles", "stored_summaries", "reference_summaries")
)
ARTICLES = f"select id from articles {_MINE}"
QUERIES = f"select id from queries {_MINE}"

# A data frame with a gap writes 1 as 1.0.
_WHOLE = r"regexp_replace({}, '^(-?\d+)\.0+$', '\1')"
# Between digits a separator counts: m1-1 is not m11.
_SEPARATOR = re.compile(r"(?<=[^\W\d_])[-_ ]+(?=\w)|(?<=\w)[-_ ]+(?=[^\W\d_])")


def refuse_decimal_ids(merge: "Merge", column: str, stored: str) -> None:
    """Refuse `1.0` beside `1`, be that in the same rows or among the `stored` ids."""
    every = f"select {column} as other from incoming union all {stored}"
    if not merge.session.value(f"select true from ({every}) where other like '%.%0' limit 1"):
        return
    merge.refuse(
        f'{column} "{{{column}}}" is also written "{{other}}". Write it one way.',
        f"""incoming join (select distinct other from ({every}))
            on {_WHOLE.format(column)} = {_WHOLE.format("other")} and {column} != other
        where {column} not in ({stored})""",
    )


def refuse_other_case(merge: "Merge", what: str, value: str, within: str = "1") -> None:
    """Refuse `sports` where `Sports` is stored, and `0.0` where `0` is.

    `value` is SQL for a row's name or names, and only rows that agree on `within` can clash.
    """
    kept = f"stored where {merge.key} not in (select {merge.key} from incoming)"
    merge.refuse(
        f'{what} "{{typed}}" is stored as "{{spelling}}". Use one spelling.',
        f"""(
            with known as (select distinct {value} as spelling, {within} as scope from {kept})
            from (
                select position, file, line, {value} as typed, {within} as scope from incoming
            ) as new
            join known on new.scope = known.scope
                and lower({_WHOLE.format("typed")}) = lower({_WHOLE.format("spelling")})
            anti join known as same on same.scope = new.scope and same.spelling = typed
        )""",
    )


def refuse_look_alikes(what: str, names: Collection[str], stored: Collection[str]) -> None:
    """Refuse a new entrant whose name only looks different, as `new_prompt` and `new-prompt` do."""
    known = {_outline(name): name for name in stored}
    for name in sorted(set(names) - set(stored)):
        other = known.setdefault(_outline(name), name)
        if other != name:
            where = "is stored as" if other in stored else "is also written"
            raise InputError(
                f'The {what} "{name}" {where} "{other}". Use one spelling or, if they are two, '
                "give one a clearly different name."
            )


def _outline(name: str) -> str:
    return re.sub("[_ ]", "-", _SEPARATOR.sub("", plain_spelling(name)))
