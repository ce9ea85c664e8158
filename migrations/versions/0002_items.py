"""Format 2: scores and generated summaries are kept item by item, with digests of their own.

Digests of rows are left as they are. evalstore computes them anew after any migration, and keeps
the runs that matched them current. So a digest whose rows really change here is spoilt on purpose.
"""

import hashlib
import json
import zlib
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from alembic import context, op

revision = "2"
down_revision = "1"

_PLACE = """
    dataset varchar not null,
    board varchar not null,
    metric varchar not null,
    criterion varchar not null,
    level varchar not null,
    sliced_by varchar not null default '',
    slice varchar not null default '',
    entrant varchar not null,
"""
_ITEM = """
    topic varchar not null,
    sources_digest varchar,
    references_digest varchar,
    tokens varchar,
    state varchar not null,
    note varchar,
    run_id varchar not null
"""
# made_from identifies the stored text, and input_key what the model was given of it.
_ENCODING = "made_from varchar, input_key bigint, seconds double, tokens double, cut boolean"

# name -> (comment, columns)
TABLES = {
    "stored_criteria": (
        "The scale and rubric of each criterion that has them declared. See criteria.",
        """
        dataset varchar not null,
        criterion varchar not null,
        low double not null,
        high double not null check (high > low),
        question varchar,
        labels varchar
        """,
    ),
    "stored_preferences": (
        "Every choice between two summaries. value is 1 if a won, 0 if b did, and 0.5 for a tie. "
        "See preferences.",
        """
        dataset varchar not null,
        topic varchar not null,
        a varchar not null,
        b varchar not null check (a < b),
        criterion varchar not null,
        rater varchar,
        value double not null check (value in (0, 0.5, 1)),
        text_digest varchar not null,
        superseded boolean not null
        """,
    ),
    "labels": (
        "One row for each kept column, or given language, of an article, a topic or a query.",
        """
        dataset varchar not null,
        article_id varchar,
        topic varchar,
        query varchar,
        label varchar not null,
        value varchar
        """,
    ),
    "queries": (
        "One row for each search query.",
        """dataset varchar not null, id varchar not null, text varchar not null,
        text_digest varchar not null""",
    ),
    "relevance": (
        "How relevant an article is to a query. Above 0 is relevant.",
        """dataset varchar not null, query varchar not null, article varchar not null,
        value double not null check (isfinite(value))""",
    ),
    "related": (
        "Articles that were read together, and how strongly.",
        """dataset varchar not null, a varchar not null, b varchar not null,
        value double not null check (value > 0)""",
    ),
    "probes": (
        "A vector set's vectors of what is no whole article: by role, a query, a title or a body.",
        f"""
        dataset varchar not null,
        vector_set varchar not null,
        role varchar not null,
        id varchar not null,
        vector float[] using compression uncompressed not null,
        checksum bigint not null,
        {_ENCODING}
        """,
    ),
    "query_values": (
        "Each query's part in a search metric. See query_results.",
        """dataset varchar not null, vector_set varchar not null, metric varchar not null,
        query varchar not null, value double not null, run_id varchar not null""",
    ),
    "topic_languages": (
        "The language of each topic that does not simply have that of its articles.",
        "dataset varchar not null, topic varchar not null, language varchar not null",
    ),
    "digests": (
        "The present digest of everything that a run can read, methods and files included.",
        "dataset varchar not null, name varchar not null, digest varchar not null",
    ),
    "scorers": (
        "One row for each scorer that was imported or has run, and what it reads of a topic.",
        """
        dataset varchar not null,
        scorer varchar not null,
        kind varchar not null,
        needs varchar[] not null,
        lower_is_better boolean not null,
        is_cost boolean not null default false,
        run_id varchar
        """,
    ),
    "scores": (
        "A scorer's value for a text. A digest of the topic is NULL where it did not read that "
        "part. See summary_scores.",
        f"""
        dataset varchar not null,
        scorer varchar not null,
        text_digest varchar not null,
        value double check (isfinite(value)),
        explanation varchar,
        {_ITEM}
        """,
    ),
    "rating_tasks": (
        "Each question that `judge` has asked, on its scale. The latest have a position.",
        """dataset varchar not null, task varchar not null, criterion varchar not null,
        position integer, low double not null, high double not null""",
    ),
    "rating_steps": (
        "Each answer, skip and undo on the rating page, with the ratings that it replaced as JSON.",
        """dataset varchar not null, task varchar not null, rater varchar not null,
        step varchar not null, action varchar not null, part varchar not null,
        item varchar not null, earlier varchar not null, position bigint not null""",
    ),
    "graders": (
        "One row for each LLM judge: its model and prompt, as JSON.",
        """dataset varchar not null, scorer varchar not null, criterion varchar not null,
        recipe varchar not null""",
    ),
    "replies": (
        "Every reply of an LLM judge, by a digest of its request, so that none is paid for twice.",
        """
        dataset varchar not null,
        request varchar not null,
        reply varchar not null,
        finish varchar,
        prompt_tokens bigint,
        completion_tokens bigint,
        run_id varchar not null
        """,
    ),
    "fitted_scores": (
        "Values of learned scorers, from a model that never saw the topic; held_out from one that "
        "never saw the system either. See summary_scores.",
        """
        dataset varchar not null,
        scorer varchar not null,
        topic varchar not null,
        system varchar not null,
        value double check (isfinite(value)),
        held_out double check (isfinite(held_out)),
        note varchar,
        run_id varchar not null
        """,
    ),
    "written_topics": (
        "Each topic that a generated system has tried to summarise, as the topic then was.",
        f"dataset varchar not null, system varchar not null, {_ITEM}",
    ),
    "results": (
        "The latest value of each entrant, outdated or not. Read it through the leaderboards.",
        f"""
        {_PLACE}
        higher_is_better boolean not null,
        value double check (isfinite(value)),
        ci_low double check (isfinite(ci_low)),
        ci_high double check (isfinite(ci_high)),
        chance double check (isfinite(chance)),
        best double,
        coverage double,
        tier integer,
        behind varchar[],
        n bigint not null,
        state varchar not null,
        note varchar,
        draw_step double,
        draws blob,
        items blob,
        run_id varchar not null
        """,
    ),
    "earlier_results": (
        "Results that a later run has replaced. See result_history.",
        f"""{_PLACE} value double, ci_low double, ci_high double, n bigint not null,
        state varchar not null default 'done', run_id varchar not null""",
    ),
    "tiers": (
        "The tier of each entrant that was measured alone. basis identifies the results compared.",
        f"{_PLACE} tier integer, beats_baseline boolean, behind varchar[], basis varchar not null",
    ),
    "absentees": (
        "Entrants that score could not renew, or was told to leave out. No ranking waits for them.",
        _PLACE,
    ),
}
_COLUMNS = {
    "datasets": "markup varchar, sliced_by varchar[], assisted varchar[]",
    "articles": "tags varchar[], original_title varchar, original_body varchar, "
    "language varchar, detected varchar",
    "vectors": _ENCODING,
    "vector_sets": "bits integer, parent varchar, model varchar, lazy boolean",
    "summaries": "original_text varchar",
    "reference_summaries": "original_text varchar",
    "stored_judgments": "blind boolean default false",
}
_REPLACED = ("artifacts", "scorers", "scores", "results", "earlier_results", "tiers")
_OUTDATED = """(
    select run_id from (select run_id, unnest(inputs) as input from runs)
    left join old_artifacts a on a.dataset = input.dataset and a.name = input.name
    where a.digest is distinct from input.digest
)"""
_KEY = "dataset, board, metric, criterion, level, entrant"


def upgrade() -> None:
    for name in _REPLACED:
        _run(f"create temp table old_{name} as from {name}; drop table {name}")
    for name, (comment, columns) in TABLES.items():
        quoted = comment.replace("'", "''")
        _run(f"create table {name} ({columns}); comment on table {name} is '{quoted}'")
    for name, columns in _COLUMNS.items():
        for column in columns.split(", "):
            _run(f"alter table {name} add column {column}")
    _run("alter table summaries alter column text drop not null")
    _run("alter table stored_judgments alter column blind set not null")
    if workspace := context.config.attributes["workspace"]:
        for entry in sorted(workspace.glob("spool/*")):
            _store_waiting(entry)
        _database().register("packed", _packed_draws())
        _run(_CONVERT)
    for name in _REPLACED:
        _run(f"drop table old_{name}")


def _database() -> Any:
    return op.get_bind().connection.driver_connection


def _run(sql: str, **values: Any) -> Any:
    return _database().execute(sql, {n: v for n, v in values.items() if f"${n}" in sql} or None)


def _packed_draws() -> pa.Table:
    """Deflated doubles; for scorers, whole steps above the least draw, and -1 where undefined."""
    rows = []
    drawn = _database().sql("select rowid, board, draws from old_results where draws not null")
    for batch in drawn.to_arrow_reader(2048):
        for row, board, values in zip(*batch.columns, strict=True):
            draws, step = values.values.to_numpy(zero_copy_only=False).astype("<f8"), None
            if board.as_py() == "scorers":
                known = np.isfinite(draws)
                above = draws - draws.min(where=known, initial=np.inf)
                step = float(above.max(where=known, initial=0)) / 1023 or 1.0
                draws = np.where(known, np.rint(above / step), -1).astype("<i2")
            rows.append(
                {"row": row.as_py(), "draw_step": step, "draws": zlib.compress(draws.tobytes(), 1)}
            )
    return pa.Table.from_pylist(
        rows, pa.schema({"row": pa.int64(), "draw_step": pa.float64(), "draws": pa.binary()})
    )


_CONVERT = f"""
update articles set tags = [category] where category is not null;

-- A language that was given held for the whole dataset.
insert into labels by name
select dataset, article_id, topic, 'language' as label, language as value
from (
    select dataset, id as article_id, null as topic from articles
    union select dataset, null, topic from summaries anti join articles using (dataset, topic)
)
join datasets using (dataset) where language_given;

-- English ROUGE dropped the letters of references and summaries that are in another language.
update runs set inputs = [
    {{'dataset': i.dataset, 'name': i.name,
        'digest': if(i.name = 'references', 'spoilt', i.digest)}}
    for i in inputs
]
where dataset in (select dataset from datasets where language = 'en') and dataset in (
    select dataset from reference_summaries group by dataset, topic
    having sum(len(regexp_extract_all(text, '[^\\PL[:ascii:]]'))) > sum(length(text)) / 200
    union all
    select dataset from summaries
    where len(regexp_extract_all(text, '[^\\PL\\p{{Latin}}]')) > greatest(5, length(text) / 10)
);

create temp table standing_runs as
select
    run_id, kind, method, details,
    [input.digest for input in inputs if input.name ^@ 'tokens:'][1] as tokens,
    list_contains([input.name for input in inputs], 'sources') as read_sources,
    list_contains([input.name for input in inputs], 'references') as read_references
from runs where status = 'done' and run_id not in {_OUTDATED};

create temp table topics_now as
select
    dataset, topic,
    coalesce(sum(('0x' || left(md5(source), 16))::ubigint)::varchar, '') as sources_digest,
    coalesce(sum(('0x' || left(md5(reference), 16))::ubigint)::varchar, '') as references_digest
from (
    select dataset, topic, id || text_digest as source, null as reference from articles
    union all select dataset, topic, null, text from reference_summaries
    union all select dataset, topic, null, null from summaries
)
group by all;

insert into scorers by name
select
    old_scorers.dataset, scorer, lower_is_better,
    case
        when imported then 'imported'
        when scorer ^@ 'learned:' then if(contains(scorer, '@'), 'borrowed', 'fitted')
        when split_part(scorer, ':', 1) = 'embedding' then 'embedding'
        else 'function'
    end as kind,
    coalesce([i.name for i in inputs if i.name in ('sources', 'references')], []) as needs,
    if(method = 'learned', run_id, null) as run_id
from old_scorers left join runs using (run_id);

-- A missing value is tried again, since format 1 let one summary void its whole topic.
insert into scores by name
select
    dataset, scorer, topic, text_digest, value, run_id, tokens, 'done' as state,
    if(read_sources, sources_digest, null) as sources_digest,
    if(read_references, references_digest, null) as references_digest
from old_scores join standing_runs using (run_id) join topics_now using (dataset, topic)
where method != 'learned' and value is not null
qualify row_number() over (partition by dataset, scorer, topic, text_digest order by system) = 1;

insert into fitted_scores by name
select old_scores.* exclude (text_digest)
from old_scores join runs using (run_id) where method = 'learned';

insert into written_topics by name
select
    dataset, system, topic, run_id, sources_digest, tokens,
    if(read_references, references_digest, null) as references_digest,
    if(text is null, 'skipped', 'done') as state
from summarizers join standing_runs using (run_id) join topics_now using (dataset)
left join summaries using (dataset, system, topic)
where sources_digest != '';

insert into results by name
select
    old_results.* exclude (draws), packed.draws, draw_step,
    if(note ^@ 'unranked: it has vectors', 'incomplete', 'done') as state
from old_results left join packed on packed.row = old_results.rowid;
insert into earlier_results by name from old_earlier_results;
insert into tiers by name from old_tiers;

-- Boards change where a text now counts another system's ratings, or has one score for two.
update old_artifacts set digest = 'spoilt'
where (name = 'judgments' and dataset in (
    select dataset from summaries
    join (select dataset, topic, text_digest, criterion from stored_judgments where not superseded)
        using (dataset, topic, text_digest)
    anti join (from stored_judgments where not superseded)
        using (dataset, topic, text_digest, criterion, system)
)) or (dataset, name) in (
    select dataset, 'scores:' || scorer from old_scores anti join fitted_scores using (run_id)
    group by dataset, scorer, topic, text_digest having max(value) - min(value) > 1e-9
);

-- Format 1 flattered learned scorers. It ranked systems wrongly on gaps and on uneven ratings, and
-- was too sure of values that hardly vary.
create temp table misranked as
with summarised as (select dataset, count(distinct topic) as topics from summaries group by all),
rated as (
    select *, count(distinct system) over (partition by dataset, criterion) as systems
    from stored_judgments where not superseded
),
uneven as (
    select dataset, 'human:' || criterion as metric from rated
    group by dataset, criterion, topic, rater, systems having count(distinct system) < systems
),
two_valued as (
    select dataset, 'human:' || criterion as metric from stored_judgments
    group by all having count(distinct value) <= 2
    union all
    select dataset, scorer from imported_scores group by all having count(distinct value) <= 2
)
select run_id from results join summarised using (dataset)
where board = 'scorers'
        and (dataset, entrant) in (select dataset, scorer from scorers where kind = 'fitted')
    or board = 'systems' and value is not null and (
        n < topics and not metric ^@ 'human:' or ci_low = ci_high
        or (dataset, metric) in (from uneven union all from two_valued)
    );
update runs set inputs = [
    {{'dataset': i.dataset, 'name': i.name,
        'digest': if(i.name = 'statistics', 'spoilt', i.digest)}}
    for i in inputs
]
where run_id in (from misranked);

-- Methods and files had the dataset ''.
-- A plugin with no version had a digest of its code in that place.
create temp macro is_method(name) as regexp_matches(name, '^(scorer|metric|embedder|optimizer):');
create temp macro present(name, digest) as
    if(is_method(name) and regexp_full_match(digest, '[0-9a-f]{{16}}'), 'unversioned', digest);
insert into digests
select datasets.dataset, name, present(name, digest)
from old_artifacts join datasets on old_artifacts.dataset in (datasets.dataset, '');

create temp table new_inputs as
with writers as (
    select summarizers.dataset, flatten(list(if(status = 'done', inputs, [
        {{'dataset': summarizers.dataset, 'name': 'summarizer:' || system, 'digest': 'unwritten'}}
    ]))) as read
    from summarizers join runs using (run_id) group by all
)
select
    run_id,
    [
        {{'dataset': if(i.dataset = '', dataset, i.dataset), 'name': i.name,
            'digest': present(i.name, i.digest)}}
        for i in inputs || if(ranks_systems, coalesce(read, []), [])
        if not (by_item and i.name in ('sources', 'references'))
            and not (by_item and not embeds and regexp_matches(i.name, '^(language$|tokens:)'))
    ] || [
        {{'dataset': dataset, 'name': 'settings of ' || i.name, 'digest': null}}
        for i in inputs if is_method(i.name)
    ] as inputs
from (
    select
        *,
        run_id in (select run_id from results where board = 'systems') as ranks_systems,
        run_id in (select run_id from scores union select run_id from written_topics) as by_item,
        list_contains([i.name for i in inputs], 'scorer:embedding') as embeds
    from runs
)
left join writers using (dataset);
update runs set inputs = new_inputs.inputs from new_inputs where runs.run_id = new_inputs.run_id;
update summarizers set run_id = null;
drop macro present;
drop macro is_method;
"""

# For each kind of job: what its outcome replaces, and the digests that this changes.
_MINE = "where dataset = $dataset"
_WRITTEN = {
    "embed": (
        f"delete from vectors {_MINE} and vector_set = $name",
        "insert into vectors by name select *, $dataset as dataset, $name as vector_set "
        "from new_vectors",
        f"update vector_sets set run_id = $run_id, dim = coalesce($dim, dim) {_MINE} "
        "and vector_set = $name",
    ),
    "summarize": (
        f"update summarizers set run_id = $run_id {_MINE} and system = $name",
        f"""insert into earlier_summaries by name select * exclude (original_text) from summaries
        anti join new_summaries using (topic, text_digest)
        anti join earlier_summaries using (dataset, topic, system, text_digest)
        {_MINE} and system = $name""",
        f"delete from summaries {_MINE} and system = $name and exists (from new_summaries)",
        "insert into summaries by name select *, $dataset as dataset, $name as system "
        "from new_summaries",
    ),
    "score": (
        f"delete from old_scores {_MINE} and scorer = $name and run_id in {_OUTDATED}",
        f"delete from old_scores {_MINE} and scorer = $name "
        "and (topic, system) in (select topic, system from new_scores)",
        f"delete from models {_MINE} and scorer = $name",
        f"delete from old_scorers {_MINE} and scorer = $name",
        "insert into old_scorers values ($dataset, $name, false, false, $run_id)",
        *(
            f"insert into {table} by name select *, $dataset as dataset, $name as scorer, "
            f"$run_id as run_id from new_{table.removeprefix('old_')}"
            for table in ("old_scores", "models")
        ),
    ),
    "measure": (
        f"""insert into old_earlier_results by name
        select {_KEY}, value, ci_low, ci_high, n, run_id from old_results
        where ({_KEY}) in (select {_KEY} from (select $dataset as dataset, * from new_results))""",
        f"""delete from old_results
        where ({_KEY}) in (select {_KEY} from (select $dataset as dataset, * from new_results))""",
        f"""delete from category_results {_MINE} and vector_set = $name
        and metric in (select metric from new_results where board = 'vectors')""",
        f"""delete from neighbor_shares {_MINE} and vector_set = $name
        and 'neighbor_precision' in (select metric from new_results where board = 'vectors')""",
        *(
            f"insert into {table} by name select *, $dataset as dataset, $run_id as run_id "
            f"from new_{table.removeprefix('old_')}"
            for table in ("old_results", "category_results", "neighbor_shares")
        ),
    ),
}
_CHANGED = {
    "embed": ["vectors:{}"],
    "summarize": ["summaries", "judgments"],
    "score": ["scores:{}", "model:{}"],
    "measure": ["results:vectors"],
}
_FILES = (
    "vectors",
    "summaries",
    "scores",
    "models",
    "results",
    "category_results",
    "neighbor_shares",
)


def _store_waiting(entry: Path) -> None:
    """Store a finished job that format 1 left in its spool, as that format would have."""
    run = json.loads((entry / "run.json").read_bytes())
    known = "from datasets where dataset = $dataset and $run_id not in (select run_id from runs)"
    if not _run(known, **run).fetchall():
        return
    present = {(d, name): digest for d, name, digest in _run("from old_artifacts").fetchall()}
    if all(present.get((dataset, name)) == digest for dataset, name, digest in run["inputs"]):
        lacking = [f"new_{name}" for name in _FILES if not (entry / f"{name}.arrow").exists()]
        for path in entry.glob("*.arrow"):
            _database().register(
                f"new_{path.stem}", pa.ipc.open_file(pa.memory_map(str(path))).read_all()
            )
        for statement in _WRITTEN[run["kind"]]:
            if not any(name in statement for name in lacking):
                _run(statement, **run, dim=run["details"].get("dim"))
        for name in (pattern.format(run["name"]) for pattern in _CHANGED[run["kind"]]):
            _run(f"delete from old_artifacts {_MINE} and name = $name", **run | {"name": name})
            _run(
                "insert into old_artifacts values ($dataset, $name, 'spoilt')",
                **run | {"name": name},
            )
    else:
        run |= {"status": "overtaken", "note": "its inputs changed while it ran"}
    run["signature"] = _signature(run)
    run["inputs"] = [
        dict(zip(("dataset", "name", "digest"), i, strict=True)) for i in run["inputs"]
    ]
    run |= {
        name: json.dumps(run[name], ensure_ascii=False)
        for name in ("settings", "details", "versions")
    }
    names = [row[0] for row in _run("describe runs").fetchall()]
    _run(f"insert into runs values ({', '.join(f'${name}' for name in names)})", **run)


def _signature(run: dict[str, Any]) -> str:
    settings = sorted((run["settings"] | {"seed": run["seed"]}).items())
    parts = [f"{key}:{value}" for key, value in settings if value not in (None, "", [])]
    inputs = json.dumps(
        sorted((name, digest or "") for _, name, digest in run["inputs"]), ensure_ascii=False
    )
    data = hashlib.sha256(inputs.encode()).hexdigest()[:8]
    return "|".join([run["method"], *parts, f"inputs:{data}", f"v{run['versions']['evalstore']}"])
