"""Storing articles, summaries, references and vectors."""

from collections.abc import Callable
from dataclasses import dataclass

from evalstore.errors import InputError
from evalstore.store import artifacts
from evalstore.store.merge import Counts, Merge, Rule
from evalstore.store.session import Session
from evalstore.store.staging import ArrowFile
from evalstore.text.language import detect_language


@dataclass(frozen=True)
class Intake:
    """One ingest into one dataset, and what the user asked of it."""

    session: Session
    notify: Callable[[str], None]
    replace: bool = False
    vector_set: str | None = None
    lower_is_better: tuple[str, ...] = ()

    def tell(self, count: int, message: str) -> None:
        if count:
            self.notify(f"{message}: {count:,}.")


ARTICLES = Rule(
    "articles",
    key="id",
    content="text_digest, category, published_at::varchar, split, topic",
    label="""'article "' || id || '"'""",
    bulky=("title", "body"),
)
SUMMARIES = Rule(
    "summaries",
    key="topic, system",
    content="text_digest",
    label="""'the summary of topic "' || topic || '" by system "' || system || '"'""",
    bulky=("text",),
)
REFERENCES = Rule(
    "reference_summaries",
    key="topic",
    content="text",
    label="""'the set of references for topic "' || topic || '"'""",
    several="true",
)
VECTORS = Rule(
    "vectors",
    key="article_id",
    content="checksum",
    label="""'the vector of article "' || article_id || '"'""",
    scope="vector_set = :vector_set",
    bulky=("vector",),
)
REPEATS = "Rows that repeat an earlier row exactly, and are stored once"


def articles(intake: Intake, staged: ArrowFile) -> Counts:
    session = intake.session
    merge = Merge(session, ARTICLES, staged)
    intake.tell(merge.drop_repeats(), REPEATS)
    _refuse_other_case(merge, "category")
    counts = merge.compare(replace=intake.replace)
    if counts.replaced:
        _refuse_erasing(merge)
        rewritten = session.value(
            f"""
            insert into earlier_articles
            select dataset, id, title, body, text_digest from articles
            anti join incoming using (id, text_digest)
            where {merge.replaced_rows}
            """
        )
        _drop_repeats(session, "earlier_articles", "id")
        if session.value("from vector_sets where dataset = :dataset and recipe is null"):
            intake.tell(rewritten, "Articles with new text, whose imported vectors are unchanged")
        merge.delete_replaced()
    merge.insert()
    copies = "select count(*) - count(distinct copy_key) from articles where dataset = :dataset"
    intake.tell(session.value(copies), "Articles that copy another's text (see evalstore audit)")
    return counts


def summaries(intake: Intake, staged: ArrowFile) -> Counts:
    session = intake.session
    merge = Merge(session, SUMMARIES, staged)
    intake.tell(merge.drop_repeats(), REPEATS)
    _refuse_other_case(merge, "system")
    counts = merge.compare(replace=intake.replace)
    retire_summaries(session, merge.replaced_rows, replacements="incoming")
    merge.insert()
    # Its recipe would otherwise write over these rows.
    for system in session.column(
        "delete from summarizers where dataset = :dataset "
        "and system in (select system from incoming) returning system"
    ):
        artifacts.refresh(session, f"summarizer:{system}")
        intake.notify(f'System "{system}" now holds your text, so score will not rewrite it.')
    sourceless = session.value(
        "select count(distinct topic) from incoming "
        "anti join (from articles where dataset = :dataset) using (topic)"
    )
    intake.tell(sourceless, "Topics with no source article so far")
    return counts


def retire_summaries(session: Session, condition: str, replacements: str) -> None:
    """Delete summaries, keeping each text that changes: judgments stay with what was judged."""
    session.execute(
        f"""
        insert into earlier_summaries by name
        select * from summaries anti join {replacements} using (topic, system, text_digest)
        where {condition}
        """
    )
    _drop_repeats(session, "earlier_summaries", "topic, system")
    session.execute(f"delete from summaries where {condition}")


def references(intake: Intake, staged: ArrowFile) -> Counts:
    merge = Merge(intake.session, REFERENCES, staged)
    counts = merge.compare(replace=intake.replace)
    merge.delete_replaced()
    merge.insert()
    return counts


def vectors(intake: Intake, staged: ArrowFile) -> Counts:
    name = str(intake.vector_set)
    session = Session(intake.session.connection, dataset=intake.session.dataset, vector_set=name)
    this_set = "dataset = :dataset and vector_set = :vector_set"
    if session.value(f"select recipe from vector_sets where {this_set}"):
        raise InputError(f'The vector set "{name}" is built from a recipe. Pick another --name.')
    merge = Merge(session, VECTORS, staged)
    merge.refuse(
        """'no article has the id "' || article_id || '". Ingest the articles first.'""",
        "incoming anti join (from articles where dataset = :dataset) a on a.id = article_id",
    )
    merge.drop_repeats(allow_identical=False)
    dim = len(next(staged.batches())["vector"][0])
    stored_dim = session.value(f"select dim from vector_sets where {this_set}")
    kept = f"select count(*) from vectors anti join incoming using (article_id) where {this_set}"
    if stored_dim not in (None, dim) and (not intake.replace or session.value(kept)):
        raise InputError(
            f'These vectors have {dim} dimensions and the vector set "{name}" has {stored_dim}. '
            "Pick another --name, or give all of its vectors with --replace."
        )
    counts = merge.compare(replace=intake.replace)
    merge.delete_replaced()
    merge.insert()
    session.execute(
        "insert or replace into vector_sets (dataset, vector_set, method, dim) "
        "values (:dataset, :vector_set, 'imported', :dim)",
        dim=dim,
    )
    artifacts.refresh(session, f"vectors:{name}")
    return counts


def settle_language(session: Session, given: str | None) -> str:
    """A language that the user gave stays; otherwise it follows the script of what is stored."""
    language, was_given = session.rows(
        "select language, language_given from datasets where dataset = :dataset"
    )[0]
    if given or not was_given:
        language = given or detect_language(_sample(session))
        session.execute(
            "update datasets set language = :language, language_given = :given "
            "where dataset = :dataset",
            language=language,
            given=bool(given),
        )
    return str(language)


def _sample(session: Session) -> list[str]:
    """The same texts in whatever order they arrived."""
    for table, text, order in [
        ("articles", "concat_ws(' ', title, body)", "text_digest"),
        ("summaries", "text", "text_digest"),
        ("reference_summaries", "text", "md5(text)"),
    ]:
        sample = session.column(
            f"select left({text}, 300) from {table} where dataset = :dataset "
            f"order by {order} limit 1000"
        )
        if sample:
            return sample
    return []


def _drop_repeats(session: Session, table: str, key: str) -> None:
    session.execute(
        f"delete from {table} where dataset = :dataset and rowid not in "
        f"(select min(rowid) from {table} where dataset = :dataset group by {key}, text_digest)"
    )


def _refuse_erasing(merge: Merge) -> None:
    """`--replace` overwrites whole rows, which a file of only the corrected columns would gut."""
    given = {
        name
        for batch in merge.staged.batches()
        for name in batch.schema.names
        if batch[name].null_count < len(batch)
    }
    for column in sorted({"title", "body"} - given):
        merge.refuse(
            f"""'article "' || id || '" would lose its {column}, since --replace overwrites whole '
                || 'rows. Add that column, or remove the article first.'""",
            f"incoming semi join (from articles where dataset = :dataset and {column} is not null) "
            "using (id)",
        )


def _refuse_other_case(merge: Merge, column: str) -> None:
    """`Sports` in one file and `sports` in the next would silently be two categories."""
    rule = merge.rule
    merge.refuse(
        f"""'{column} "' || {column} || '" is stored as "' || spelling || '". Use one spelling.'""",
        f"""
        (from incoming qualify position = min(position) over (partition by {column})) as firsts
        join (
            select distinct {column} as spelling from {rule.table}
            where dataset = :dataset
                and {rule.key_text} not in (from incoming select {rule.key_text})
        ) on lower(spelling) = lower({column}) and spelling != {column}
        """,
    )
