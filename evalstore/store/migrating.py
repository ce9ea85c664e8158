"""Running migrations/ through SQLAlchemy and Alembic, within a session's own transaction."""

from pathlib import Path

import sqlalchemy as sa

from evalstore.errors import StoreError
from evalstore.store.session import Session


def migrate(session: Session, scripts: Path, workspace: Path | None) -> None:
    from alembic import command, config
    from duckdb_engine import ConnectionWrapper

    class Borrowed(ConnectionWrapper):
        """A connection whose transaction is not SQLAlchemy's to begin or to end."""

        def begin(self) -> None:
            pass

        commit = rollback = close = begin

    engine = sa.create_engine(
        "duckdb://", creator=lambda: Borrowed(session.raw), poolclass=sa.NullPool
    )
    try:
        with engine.begin() as connection:
            settings = config.Config(attributes={"connection": connection, "workspace": workspace})
            settings.set_main_option("script_location", str(scripts).replace("%", "%%"))
            command.upgrade(settings, "head")
    except sa.exc.DBAPIError as error:
        # DuckDB's own words, without the echo of the statement and its values.
        raise StoreError(str(error.orig)) from error
