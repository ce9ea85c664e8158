from collections import defaultdict
from dataclasses import dataclass, field

import pytest
import xlsxwriter

from evalstore.errors import InputError
from evalstore.formats.reading.options import ReadOptions
from evalstore.inputs.reading import read

ASIDES = (
    "file",
    "line",
    "absent",
    "scaled",
    "is_source",
    "original_digest",
    "language",
    "detected",
)


@dataclass
class Loaded:
    tables: dict = field(default_factory=lambda: defaultdict(list))
    notices: list = field(default_factory=list)

    @property
    def rows(self):
        """The rows of the only table, apart from scales, without their places."""
        (rows,) = (
            rows
            for name, rows in self.tables.items()
            if name != "criteria" or len(self.tables) == 1
        )
        return [{n: v for n, v in row.items() if n not in ASIDES} for row in rows]

    def values(self, *names):
        return [tuple(map(row.get, names)) if names[1:] else row[names[0]] for row in self.rows]

    def said(self, words):
        return any(words in notice for notice in self.notices)


@pytest.fixture(scope="session")
def load():
    def load(kind, *sources, **options):
        loaded = Loaded()
        for table, batch in read(kind, sources, ReadOptions(**options), loaded.notices.append):
            loaded.tables[table] += batch.to_pylist()
        return loaded

    return load


@pytest.fixture(scope="session")
def refusal(load):
    def refusal(kind, *sources, **options):
        with pytest.raises(InputError) as caught:
            load(kind, *sources, **options)
        return str(caught.value)

    return refusal


@pytest.fixture
def save(tmp_path):
    def save(content, name="table.csv"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return save


@pytest.fixture
def workbook(tmp_path):
    def workbook(**sheets):
        path = tmp_path / "book.xlsx"
        options = {"in_memory": True, "default_date_format": "yyyy-mm-dd hh:mm"}
        with xlsxwriter.Workbook(path, options) as book:
            for name, rows in sheets.items():
                sheet = book.add_worksheet(name)
                for number, row in enumerate(rows):
                    sheet.write_row(number, 0, row)
        return path

    return workbook
