-- Internal. One row for each sample of each version of a system. age is 0 for the latest version, and previous is the one before.
create view series as
with versions as (
    select
        dataset, entrant,
        row_number() over (newest_first) - 1 as age,
        lead(entrant) over (newest_first) as previous
    from (select distinct dataset, family, entrant, arrival from stored_series)
    window newest_first as (partition by dataset, family order by arrival desc)
)

from stored_series
join versions using (dataset, entrant);
