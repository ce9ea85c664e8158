"""Bringing a store up to date: its tables by migrations/, its views and macros from sql/."""

import functools
import graphlib
import hashlib
import re
from dataclasses import dataclass
from pathlib import Path

import duckdb

import evalstore
from evalstore import registry
from evalstore.notes import wordings
from evalstore.store import catalog, digests, tiers
from evalstore.store.migrating import migrate
from evalstore.store.session import Session
from evalstore.store.statements import quoted

FORMAT = 3
_KINDS = ("view", "macro", "macro table")
_NAMED = re.compile(r"\b(?:from|join) (\w+)|\b(\w+)\(")


def bundled(folder: str) -> Path:
    """A wheel holds the folder inside the package, a checkout beside it."""
    package = Path(evalstore.__file__).parent
    return package / folder if (package / folder).is_dir() else package.parent / folder


@dataclass(frozen=True)
class Definition:
    """One file of sql/: a comment line that states the grain, then one statement."""

    name: str
    sql: str

    @property
    def kind(self) -> str:
        if "\ncreate view" in self.sql:
            return "view"
        return "macro table" if " as table\n" in self.sql else "macro"

    @property
    def comment(self) -> str:
        return self.sql.partition("\n")[0].removeprefix("-- ")

    @property
    def internal(self) -> bool:
        return self.comment.startswith("Internal.")


@functools.cache
def definitions() -> list[Definition]:
    """Each after those that it selects from or calls."""
    files = {p.stem: p.read_text(encoding="utf-8") for p in sorted(bundled("sql").glob("*.sql"))}
    files["wording"] = _wording_macro("".join(files.values()))
    uses = {
        name: sorted((files.keys() - {name}) & set(map("".join, _NAMED.findall(sql))))
        for name, sql in files.items()
    }
    return [Definition(n, files[n]) for n in graphlib.TopologicalSorter(uses).static_order()]


def _wording_macro(sql: str) -> str:
    """A macro that gives the English of each note that the views make."""
    english = wordings("en")
    codes = sorted(set(re.findall(r"\bnote\('(\w+)'", sql)))
    cases = "".join(f"\n    when '{code}' then {_literal(english[code])}" for code in codes)
    comment = "-- Internal. The English wording of a note that a view makes."
    return f"{comment}\ncreate macro wording(code) as case code{cases}\nend;"


def _literal(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


@functools.cache
def fingerprint() -> str:
    """Changes with the views, and with the release, whose methods may have new versions."""
    return hashlib.sha256(repr((evalstore.__version__, definitions())).encode()).hexdigest()


def stored_format(session: Session) -> int | None:
    """The store's format version. None, which ends the transaction, if the database is no store."""
    try:
        return int(session.raw.execute("select version_num from evalstore_format").fetchall()[0][0])
    except duckdb.CatalogException:
        return None


def store_id(session: Session) -> str:
    return str(session.value("select id from evalstore_identity"))


def views_are_current(session: Session) -> bool:
    return bool(session.value("select min(fingerprint) from evalstore_views") == fingerprint())


def bring_up_to_date(session: Session, found: int | None, workspace: Path) -> None:
    """`found` is the store's format, or None for a new one. Migrations may read the workspace."""
    if found:
        _drop_views(session)
    if found != FORMAT:
        migrate(session, bundled("migrations"), workspace if found else None)
    _create_views(session)
    for dataset in map(session.on, catalog.datasets(session)):
        if found != FORMAT:
            digests.carry_over(dataset)
        digests.record(dataset, registry.digests(registry.built_in()))
        if found != FORMAT:
            tiers.renew(dataset)


def _drop_views(session: Session) -> None:
    """Drop those that evalstore made. Their names come from the file, so they are only text."""
    for name, kind in session.rows("select name, kind from evalstore_views"):
        if kind in _KINDS:
            session.raw.execute(f"drop {kind} if exists {quoted(name)}")
    session.execute("delete from evalstore_views")


def _create_views(session: Session) -> None:
    """A user's own view of such a name is an error."""
    for definition in definitions():
        comment = _literal(definition.comment)
        session.raw.execute(definition.sql)
        session.raw.execute(f"comment on {definition.kind} {definition.name} is {comment}")
        row = [definition.name, definition.kind, fingerprint()]
        session.raw.execute("insert into evalstore_views values (?, ?, ?)", row)
