"""Alembic's entry point. evalstore calls it with an open transaction on the store."""

from alembic import context
from alembic.ddl.impl import DefaultImpl


class DuckDBImpl(DefaultImpl):
    """Defining this class is what teaches Alembic the dialect."""

    __dialect__ = "duckdb"
    transactional_ddl = True


context.configure(
    connection=context.config.attributes["connection"], version_table="evalstore_format"
)
context.run_migrations()
