"""Format 3: ratings know their source, criteria their direction, and paid answers their model.
Results keep their items, and notes their codes. Datasets keep their margins, rules and verdicts.
Systems have versions and samples, and models can write and choose between summaries.
Search has runs, fusions, clicks, and several labels for a pair.

Results that format 2 got wrong are marked as outdated, so that `score` computes them again.
"""

from alembic import op

revision = "3"
down_revision = "2"

_NEW_TABLES = """
create table evalstore_identity as select uuid()::varchar as id;
comment on table evalstore_identity is
    'A random name for this store, by which the folder beside it is known as its own.';

create table criterion_traits (
    dataset varchar not null,
    criterion varchar not null,
    pass_fail boolean,
    lower_is_better boolean,
    chosen_is_worse boolean
);
comment on table criterion_traits is
    'What the user has said of a criterion, or NULL where they have not. See criteria.';

create table earlier_vectors (
    dataset varchar not null,
    vector_set varchar not null,
    role varchar not null,
    id varchar not null,
    vector float[] using compression uncompressed not null,
    checksum bigint not null,
    made_from varchar,
    input_key bigint,
    seconds double,
    tokens double,
    cut boolean
);
comment on table earlier_vectors is
    'Imported and costly vectors of texts that were replaced. They return if their text does.';

create table stored_series (
    dataset varchar not null,
    system varchar not null,
    entrant varchar not null,
    family varchar not null,
    version varchar,
    sample integer,
    arrival bigint not null,
    arrived_at timestamp,
    rests boolean not null,
    awaits_score boolean
);
comment on table stored_series is
    'What a stored name such as prod@v2#3 stands for: a system, its version and its sample.';

create table trend_points (
    dataset varchar not null,
    ranking varchar not null,
    system varchar not null,
    method varchar not null,
    higher_is_better boolean not null,
    value double,
    ci_low double,
    ci_high double,
    n bigint,
    since varchar,
    change double,
    change_low double,
    change_high double,
    p double,
    paired boolean,
    note varchar,
    run_id varchar not null
);
comment on table trend_points is
    'Each version of a system, as it was last scored. Read it through system_trend.';

create table model_preferences (
    dataset varchar not null,
    scorer varchar not null,
    criterion varchar not null,
    topic varchar not null,
    a varchar not null,
    b varchar not null check (a < b),
    value double not null check (value between 0 and 1),
    text_digest varchar not null,
    shown_first varchar check (shown_first in (a, b)),
    explanation varchar,
    sources_digest varchar,
    lapsed boolean not null default false
);
comment on table model_preferences is
    'Every choice of a model between two summaries. value is the share of the win that went to a.';

create table searchers (
    dataset varchar not null,
    searcher varchar not null,
    method varchar not null check (method in ('run', 'fuse')),
    parents varchar[] not null
);
comment on table searchers is
    'The entrants that are lists of results: imported runs, and fusions of their parents.';

create table found_articles (
    dataset varchar not null,
    searcher varchar not null,
    query varchar not null,
    checksum bigint not null,
    articles varchar[] using compression uncompressed not null,
    scores double[] using compression uncompressed not null
);
comment on table found_articles is
    'What a run found for each query, best first. See search_results.';

create table clicks (
    dataset varchar not null,
    "user" varchar not null,
    article varchar not null,
    time timestamp not null
);
comment on table clicks is 'Who opened which article, and when, in UTC.';

create table stored_relevance (
    dataset varchar not null,
    query varchar not null,
    article varchar not null,
    rater varchar,
    value double not null check (isfinite(value)),
    superseded boolean not null default false
);
comment on table stored_relevance is
    'Every label of a query and an article, also those that were replaced. See relevance.';
insert into stored_relevance by name from relevance;
drop table relevance;

create table items (
    dataset varchar not null,
    board varchar not null,
    metric varchar not null,
    criterion varchar not null,
    entrant varchar not null,
    item varchar not null,
    value double not null,
    is_query boolean not null,
    run_id varchar not null
);
comment on table items is
    'The value of each topic, query or article under a result. See item_values.';

create table margins (
    dataset varchar not null,
    ranking varchar not null,
    margin double not null check (margin >= 0)
);
comment on table margins is 'The drop that is accepted on each ranking, from score --margin.';

create table rules (
    dataset varchar not null,
    scorer varchar not null,
    check_name varchar not null,
    value varchar not null
);
comment on table rules is 'One row for each check of a rule. scorer is rule:<name>.';

create table summary_features (
    dataset varchar not null,
    topic varchar not null,
    text_digest varchar not null,
    made_from varchar not null,
    run_id varchar,
    features double[]
);
comment on table summary_features is
    'What learned scorers read of each summary, kept so that a new rating costs only the fit.';

create table pools (
    dataset varchar not null,
    article_id varchar not null,
    pool varchar not null
);
comment on table pools is
    'Drawn queries whose neighbours, given as JSON, were all rated under other queries.';

create table rating_quotas (
    dataset varchar not null,
    task varchar not null,
    parts bigint not null,
    overlap bigint not null
);
comment on table rating_quotas is 'The --limit and --overlap that `judge` keeps for each task.';

insert into items
select dataset, 'vectors', metric, '', vector_set, query, value, true, run_id from query_values;
drop table query_values;
"""

_NEW_COLUMNS = """
alter table datasets add column click_window double;
alter table summaries add column rests boolean;
alter table summaries add column written_for varchar;
alter table scores add column rests boolean;
alter table summarizers add column llm varchar;
alter table summarizers add column answered_by varchar;
alter table tiers drop column behind;
alter table replies add column model varchar;
alter table replies add column seconds double;
alter table graders add column answered_by varchar;
alter table vector_sets add column answered_by varchar;
alter table vector_sets add column similarity varchar;
alter table rating_steps add column answers varchar;

-- What an earlier answer gave is not known, so it cannot be undone.
update rating_steps set answers = '{}';

-- An empty name stands for the first model that names itself.
update graders set answered_by = '';
"""

# DuckDB cannot change a check, nor add a column that is never NULL, so these are made anew.
_RATINGS = {
    "stored_judgments": (
        "Every rating of a summary, also those that no longer count. See judgments.",
        """
        system varchar not null,
        criterion varchar not null,
        rater varchar,
        value double not null check (isfinite(value)),
        text_digest varchar not null,
        superseded boolean not null,
        blind boolean not null default false,
        arrival bigint
        """,
    ),
    "stored_preferences": (
        "Every choice between two summaries. value is the share of the win that went to a. "
        "See preferences.",
        """
        a varchar not null,
        b varchar not null check (a < b),
        criterion varchar not null,
        rater varchar,
        value double not null check (value between 0 and 1),
        text_digest varchar not null,
        superseded boolean not null,
        shown_first varchar check (shown_first in (a, b)),
        arrival bigint
        """,
    ),
    "imported_scores": (
        "Scores from other tools, as they were given. See summary_scores.",
        """
        system varchar not null,
        scorer varchar not null,
        value double not null check (isfinite(value)),
        text_digest varchar not null,
        explanation varchar
        """,
    ),
}

_WITH_ITS_SOURCE = """
create temp table earlier as from {name};
drop table {name};
create table {name} (
    dataset varchar not null,
    topic varchar not null,
    {columns},
    sources_digest varchar,
    lapsed boolean not null default false
);
comment on table {name} is '{comment}';

insert into {name} by name
from earlier left join (
    select
        dataset, topic,
        's' || left(md5(string_agg(text_digest, '' order by text_digest)), 20) as sources_digest
    from articles semi join earlier using (dataset, topic)
    group by all
) using (dataset, topic)
order by earlier.rowid;
drop table earlier;
"""

_NOTES = "struct(code varchar, blanks map(varchar, varchar), english varchar)[]"
_VERBATIM = "[{'code': 'text', 'blanks': map {'text': note}, 'english': note}]"
_CODED_NOTES = f"""
create temp table earlier as from results;
drop table results;
create table results (
    dataset varchar not null,
    board varchar not null,
    metric varchar not null,
    criterion varchar not null,
    level varchar not null,
    sliced_by varchar not null,
    slice varchar not null,
    entrant varchar not null,
    higher_is_better boolean not null,
    value double check (isfinite(value)),
    ci_low double check (isfinite(ci_low)),
    ci_high double check (isfinite(ci_high)),
    chance double check (isfinite(chance)),
    best double,
    coverage double,
    tier integer,
    n bigint not null,
    state varchar not null,
    notes {_NOTES},
    draw_step double,
    draws blob,
    items blob,
    reversed blob,
    from_earlier_format boolean,
    run_id varchar not null
);
comment on table results is
    'The latest value of each entrant, outdated or not. Read it through the leaderboards.';
insert into results by name
select
    * exclude (note, behind), case when note is not null then {_VERBATIM} end as notes,
    true as from_earlier_format
from earlier;
drop table earlier;

create temp table worded as
select
    run_id,
    case when status = 'overtaken' then 'overtaken: ' || runs.note else runs.note end as note
from runs where runs.note is not null;
alter table runs add column notes {_NOTES};
update runs set notes = coded.notes
from (select run_id, {_VERBATIM} as notes from worded) as coded where runs.run_id = coded.run_id;
drop table worded;
"""

_VERDICTS = f"""
create table stored_verdicts (
    dataset varchar not null,
    board varchar not null,
    criterion varchar not null,
    verdict varchar not null check (verdict in ('take', 'leads', 'close', 'none')),
    entrant varchar,
    evidence varchar,
    ranking varchar,
    at_risk double,
    notes {_NOTES} not null,
    cautions {_NOTES},
    lead_in {_NOTES},
    command varchar,
    operands varchar,
    pair varchar[],
    run_id varchar not null
);
comment on table stored_verdicts is
    'The latest answer to each question, outdated or not. Read it through verdicts.';

update stored_judgments set arrival = 0;
update stored_preferences set arrival = 0;
"""

_CORRECTED = """
    state = 'outdated',
    notes = [
        {'code': 'corrected', 'blanks': map {}, 'english': 'outdated: its method was corrected'},
        {'code': 'run_score', 'blanks': map {}, 'english': 'run evalstore score'}
    ]
"""
_OUTDATED = f"""
-- BERTScore lacked a leading space. Its version is now kept under other names.
delete from digests where name = 'scorer:bertscore';

-- One system's gaps took topics away from all the others.
update results set {_CORRECTED}
where board = 'systems' and state != 'inapplicable' and (dataset, metric, sliced_by) in (
    select dataset, metric, sliced_by from results
    where board = 'systems' and value is not null and coverage < 1
        and metric in (select scorer from scorers)
        and state = 'done'
);

-- An empty output counted as what it was given, and topics with one source as independent.
update results set {_CORRECTED}
where state != 'inapplicable' and (
    board = 'systems' and (
        metric ^@ 'assisted:' or dataset in (select dataset from summaries where text = '')
    )
    or board in ('systems', 'scorers') and dataset in (
        select dataset from (
            select dataset, list(text_digest order by text_digest) as sources
            from articles semi join summaries using (dataset, topic)
            group by dataset, topic
        )
        group by dataset, sources having count(*) > 1
    )
);

-- Ranks within systems let the system back in.
update results set {_CORRECTED}
where board = 'scorers' and level = 'within' and metric != 'pearson' and state != 'inapplicable';

-- beats_baseline asked too little. Tiers are set again when the store is opened.
delete from tiers where board = 'scorers';

-- A query that is also an article found itself.
update results set {_CORRECTED}
where board = 'vectors' and metric ^@ 'search_' and state != 'inapplicable' and dataset in (
    select dataset from queries join articles using (dataset, id)
    where ends_with(
        regexp_replace(lower(concat(title, body)), '[^\\pL\\pN]', '', 'g'),
        regexp_replace(lower(text), '[^\\pL\\pN]', '', 'g')
    )
);

-- Where a neural model's vectors differ in length, it must be asked how it compares them.
create temp table unasked as
select distinct dataset, vector_set from vectors
semi join (from vector_sets where method = 'sentence-transformers') using (dataset, vector_set)
where list_dot_product(vector, vector) > 0 and abs(list_dot_product(vector, vector) - 1) > 0.01;

update vector_sets set similarity = 'cosine'
where (dataset, vector_set) not in (from unasked);
update vector_sets set run_id = null
where (dataset, vector_set) in (from unasked) or (dataset, parent) in (from unasked);
update results set {_CORRECTED}
where board = 'vectors' and state != 'inapplicable'
    and (metric ^@ 'search_' or metric in ('related_ndcg', 'title_match'))
    and (dataset, entrant) in (
        select dataset, vector_set from vector_sets where recipe is not null and run_id is null
    );
drop table unasked;
"""


def upgrade() -> None:
    database = op.get_bind().connection.driver_connection
    assert database
    database.execute(_NEW_TABLES)
    database.execute(_NEW_COLUMNS)
    for name, (comment, columns) in _RATINGS.items():
        database.execute(_WITH_ITS_SOURCE.format(name=name, comment=comment, columns=columns))
    database.execute(_CODED_NOTES)
    database.execute(_VERDICTS)
    database.execute(_OUTDATED)
    # The name passes to a view, which shows each system's version and sample.
    database.execute("alter table summaries rename to stored_summaries")
