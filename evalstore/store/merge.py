"""Incoming rows meet stored ones: the same change nothing, new are added, changed need consent."""

from dataclasses import dataclass

from evalstore.errors import InputError
from evalstore.store.session import Session
from evalstore.store.staging import ArrowFile

SHOWN_PROBLEMS = 5


@dataclass(frozen=True)
class Rule:
    """How one kind of row is matched. All but `table` are SQL, over incoming and stored rows."""

    table: str
    key: str
    content: str
    label: str
    """Names a key in a message."""
    scope: str = "true"
    """The stored rows that incoming ones can meet."""
    several: str = "false"
    """Where a key may hold several rows, which are then compared as one set."""
    remedy: str = "'Pass --replace to overwrite it.'"
    bulky: tuple[str, ...] = ()
    """Columns that are compared by digest and go straight from the file to the table."""

    @property
    def key_text(self) -> str:
        return f"[{self.key}]::varchar"

    @property
    def content_hash(self) -> str:
        return f"hash([{self.content}]::varchar)"


@dataclass(frozen=True)
class Counts:
    added: int = 0
    replaced: int = 0
    unchanged: int = 0


class Merge:
    """The steps of one merge, over the temporary table `incoming`."""

    def __init__(self, session: Session, rule: Rule, staged: ArrowFile) -> None:
        self.session, self.rule, self.staged = session, rule, staged
        with session.viewing("staged", staged.reader(without=rule.bulky)):
            session.execute("create or replace temp table incoming as from staged")

    def refuse(self, problem: str, source: str) -> None:
        """Raise if `source` (SQL after FROM) has rows, giving the first few with their lines."""
        rows = self.session.rows(
            f"select file, line, {problem}, count(*) over () from {source} "
            f"order by position limit {SHOWN_PROBLEMS}"
        )
        lines = [f"{file}, line {line}: {text}" for file, line, text, _ in rows]
        if rows and (more := rows[0][3] - len(rows)):
            lines.append(f"… and {more:,} more like these.")
        if lines:
            raise InputError("\n".join(lines))

    def drop_repeats(self, *, allow_identical: bool = True) -> int:
        """A key may stand twice in the input only with the same content. Returns how many did."""
        rule = self.rule
        self.session.execute(
            f"""
            create or replace temp table repeats as
            with keyed as (
                select *, {rule.key_text} as key, {rule.content_hash} as content from incoming
                where not ({rule.several})
            ),
            firsts as (
                select key, min(position) as first_position,
                    arg_min(content, position) as first_content,
                    arg_min(line, position) as first_line, arg_min(file, position) as first_file
                from keyed semi join (select key from keyed group by key having count(*) > 1)
                    using (key)
                group by key
            )
            select * from keyed join firsts using (key) where position > first_position
            """
        )
        self.refuse(
            f"""{rule.label} || ' is also on line ' || first_line
                || if(file = first_file, '', ' of ' || first_file)
                || if(content = first_content, '', ', with other content') || '. Keep one.'""",
            "repeats where content != first_content" if allow_identical else "repeats",
        )
        return self.discard("position in (select position from repeats)")

    def discard(self, condition: str) -> int:
        return int(self.session.value(f"delete from incoming where {condition}"))

    def compare(self, *, replace: bool) -> Counts:
        """Leave in `incoming` only what is to be written, and in `changed` the keys it replaces."""
        rule, session = self.rule, self.session
        session.execute(
            f"""
            create or replace temp table matched as
            with new as (
                select {rule.key_text} as key, sum({rule.content_hash}) as content,
                    min(position) as position
                from incoming group by all
            ),
            old as (
                select {rule.key_text} as key, sum({rule.content_hash}) as content
                from {rule.table} where dataset = :dataset and {rule.scope} group by all
            )
            select key, position, new.content = old.content as same from new join old using (key)
            """
        )
        session.execute("create or replace temp table changed as from matched where not same")
        if not replace:
            self.refuse(
                f"{rule.label} || ' is already stored, and differs. ' || {rule.remedy}",
                "incoming semi join changed using (position)",
            )
        unchanged = self.discard(f"{rule.key_text} in (select key from matched where same)")
        written, replaced = session.rows(
            f"select count(*), count(*) filter ({rule.key_text} in (select key from changed)) "
            "from incoming"
        )[0]
        return Counts(written - replaced, replaced, unchanged)

    @property
    def replaced_rows(self) -> str:
        """The condition that picks the stored rows which incoming ones replace."""
        rule = self.rule
        return (
            f"dataset = :dataset and {rule.scope} and {rule.key_text} in (from changed select key)"
        )

    def delete_replaced(self) -> None:
        self.session.execute(f"delete from {self.rule.table} where {self.replaced_rows}")

    def insert(self, without: tuple[str, ...] = (), **constants: str) -> None:
        left_out = ("file", "line", "position", *without)
        if self.rule.bulky:
            kept = self.session.table("select position from incoming order by position")
            rows = self.staged.reader(without=left_out, rows=kept["position"].to_numpy())
            self.session.insert(self.rule.table, rows, **constants)
        else:
            self.session.execute(
                f"insert into {self.rule.table} by name "
                f"select * exclude ({', '.join(left_out)}), :dataset as dataset from incoming"
            )
