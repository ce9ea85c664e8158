"""The verbs of the command line, as methods of `Store`."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import pyarrow as pa

from evalstore import workflows
from evalstore.api.arguments import checked, endpoint_of
from evalstore.api.base import Rows, StrPath
from evalstore.api.computing import Computing
from evalstore.api.keeping import Keeping
from evalstore.api.pages import Pages
from evalstore.endpoints.endpoint import CONNECTION

if TYPE_CHECKING:
    import pandas as pd

    from evalstore.makers.vectors.text_model import Model


class Verbs(Keeping[Rows], Computing[Rows], Pages[Rows]):
    """All the verbs. A subclass says in what form their rows are returned."""


class Store(Verbs["pd.DataFrame"]):
    """One DuckDB file of inputs and leaderboards. Results are pandas data frames."""

    def _rows(self, table: pa.Table) -> "pd.DataFrame":
        import pandas as pd

        # A rank that is missing should not turn the others into floats.
        gaps = {field.type for field in table.schema if pa.types.is_integer(field.type)}
        frame: pd.DataFrame = table.to_pandas(types_mapper=dict.fromkeys(gaps, pd.Int64Dtype()).get)
        return frame


class ArrowStore(Verbs[pa.Table]):
    """The same, with Arrow tables as results."""

    def _rows(self, table: pa.Table) -> pa.Table:
        return table


@checked("folder", *CONNECTION)
def load_model(
    folder: StrPath, *, device: str | None = None, remote: bool = False, **connection: Any
) -> "Model":
    """What `export model` wrote. Its `encode` gives the set's vectors, with no store."""
    return workflows.shipping.load_model(Path(folder), device, endpoint_of(remote, connection))
