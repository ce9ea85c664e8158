"""The verbs that put data in a store, take it out, and look after it."""

from dataclasses import fields
from pathlib import Path
from typing import Any

from evalstore import workflows
from evalstore.api.arguments import as_list, checked, endpoint_of
from evalstore.api.base import Base, Names, Rows, StrPath
from evalstore.endpoints.endpoint import CONNECTION
from evalstore.formats.reading.options import ReadOptions


class Keeping(Base[Rows]):
    @checked(*(field.name for field in fields(ReadOptions)))
    def ingest(
        self,
        kind: str,
        *sources: Any,
        dataset: str | None = None,
        name: str | None = None,
        replace: bool = False,
        patch: bool = False,
        prune: bool = False,
        dry_run: bool = False,
        keep_ratings: bool = False,
        lower_is_better: Names = None,
        higher_is_better: Names = None,
        **options: Any,
    ) -> Rows:
        """Check and store paths, data frames, Arrow tables, lists of dicts or arrays, all or
        nothing. `options` are the fields of `ReadOptions`, such as `column`, `judgment`, `where`
        and `ids`. Returns how many rows were added, replaced and unchanged."""
        read = ReadOptions(**options)
        rows = workflows.ingest.ingest(
            self._database,
            self.progress,
            kind,
            sources,
            read,
            dataset=self._named(dataset),
            replace=replace or patch,
            patch=patch,
            prune=prune,
            dry_run=dry_run,
            name=name,
            lower_is_better=as_list(lower_is_better),
            higher_is_better=as_list(higher_is_better),
            keep_ratings=keep_ratings,
        )
        return self._rows(rows)

    @checked(*CONNECTION)
    def export(
        self,
        what: str,
        path: StrPath,
        *,
        dataset: str | None = None,
        name: str | None = None,
        format: str = "parquet",
        force: bool = False,
        remote: bool = False,
        **connection: Any,
    ) -> Rows:
        """Write a view or one kind of input to a file, or all `inputs` to a folder in `format`.

        For the entrant `name`: `run` is its results, `vectors` in the format `npy` are an array in
        the set's own precision, and `model` is a folder that `load_model` reads.
        """
        path = Path(path)
        workflows.export.check_path(self._database, path)
        endpoint = endpoint_of(remote, connection)
        if what == "vectors" and name:
            self._complete(self._one(dataset), [name], endpoint)
        is_an_array = what == "vectors" and (format == "npy" or path.suffix.lower() == ".npy")
        if what in ("run", "model") or is_an_array:
            with self._running(endpoint) as runner:
                ship = getattr(workflows.shipping, what)
                files = ship(runner, self._one(dataset), name, path, force)
        else:
            files = workflows.export.export(
                self._database,
                self._named(dataset),
                what,
                path,
                name=name,
                format=format,
                force=force,
            )
        return self._rows(workflows.export.listed(files))

    @checked()
    def remove(
        self,
        what: str,
        name: Names = None,
        *,
        dataset: str | None = None,
        yes: bool = False,
        dry_run: bool = False,
    ) -> Rows:
        """Delete one or more things and what depends on them, and return how many rows that is.
        Ratings are deleted only with `yes`."""
        database, named = self._database, self._named(dataset)
        names = [str(each) for each in as_list(name)]
        return self._rows(
            workflows.remove.remove(
                database, self.progress, named, what, names, yes=yes, dry_run=dry_run
            )
        )

    @checked()
    def status(self, *, dataset: str | None = None) -> Rows:
        """What is stored, and what is outdated."""
        return self._rows(
            workflows.status.status(self._database, self.progress, self._named(dataset))
        )

    @checked()
    def check(self, *, dataset: str | None = None, repair: bool = False) -> Rows:
        """Verify digests and references, and return the problems. `repair` accepts edits."""
        return self._rows(
            workflows.check.check(
                self._database, self.progress, self._named(dataset), repair=repair
            )
        )
