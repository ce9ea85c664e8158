"""Tables come from migrations/, views and macros from sql/."""

import functools
import graphlib
import hashlib
import re
from dataclasses import dataclass
from pathlib import Path

import duckdb

import evalstore
from evalstore.store.session import Session

FORMAT = 1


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


@functools.cache
def definitions() -> list[Definition]:
    """Each after those that it selects from or calls."""
    files = {p.stem: p.read_text(encoding="utf-8") for p in sorted(bundled("sql").glob("*.sql"))}
    uses = {
        name: [
            other
            for other in files
            if other != name and re.search(rf"\b(from|join) {other}\b|\b{other}\(", sql)
        ]
        for name, sql in files.items()
    }
    return [Definition(n, files[n]) for n in graphlib.TopologicalSorter(uses).static_order()]


def fingerprint() -> str:
    """Changes with the views, and with the release, whose methods may have new versions."""
    return hashlib.sha256(repr((evalstore.__version__, definitions())).encode()).hexdigest()


def stored_format(session: Session) -> int | None:
    """The store's format version. None, which ends the transaction, if the database is no store."""
    try:
        return int(session.raw.execute("select version_num from evalstore_format").fetchall()[0][0])
    except duckdb.CatalogException:
        return None


def views_are_current(session: Session) -> bool:
    return bool(session.value("select min(fingerprint) from evalstore_views") == fingerprint())


def migrate(session: Session) -> None:
    from alembic import command, config

    settings = config.Config(attributes={"connection": session.connection})
    settings.set_main_option("script_location", str(bundled("migrations")).replace("%", "%%"))
    command.upgrade(settings, "head")


def recreate_views(session: Session) -> None:
    """Replace the views that evalstore made. A user's own view of such a name is an error."""
    for name, kind in session.rows("select name, kind from evalstore_views"):
        session.execute(f"drop {kind} if exists {name}")
    session.execute("delete from evalstore_views")
    for definition in definitions():
        comment = definition.comment.replace("'", "''")
        session.raw.execute(definition.sql)
        session.raw.execute(f"comment on {definition.kind} {definition.name} is '{comment}'")
        session.execute(
            "insert into evalstore_views values (:name, :kind, :fingerprint)",
            name=definition.name,
            kind=definition.kind,
            fingerprint=fingerprint(),
        )
