"""Running migrations/ through SQLAlchemy and Alembic, within a session's own transaction."""

from pathlib import Path

import sqlalchemy as sa
from alembic import command, config
from duckdb_engine import ConnectionWrapper

from evalstore.errors import StoreError
from evalstore.store.session import Session


class _Borrowed(ConnectionWrapper):
    """A connection whose transaction is not SQLAlchemy's to begin or to end."""

    def begin(self) -> None:
        pass

    commit = rollback = close = begin


def migrate(session: Session, scripts: Path, workspace: Path | None) -> None:
    engine = sa.create_engine(
        "duckdb://", creator=lambda: _Borrowed(session.raw), poolclass=sa.NullPool
    )
    try:
        with engine.begin() as connection:
            settings = config.Config(attributes={"connection": connection, "workspace": workspace})
            settings.set_main_option("script_location", str(scripts).replace("%", "%%"))
            command.upgrade(settings, "head")
    except sa.exc.DBAPIError as error:
        # DuckDB's own words, without the echo of the statement and its values.
        raise StoreError(str(error.orig)) from error
