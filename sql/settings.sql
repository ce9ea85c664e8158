-- One row for each setting that a dataset keeps, as score takes it. margin, by and assist may have several.
create view settings as
with every_setting as (
    select dataset, 'seed' as setting, seed::varchar as value from datasets
    union all select dataset, 'resamples', resamples::varchar from datasets
    union all select dataset, 'exact', exact::varchar from datasets
    union all select dataset, 'global_intervals', global_intervals::varchar from datasets
    union all select dataset, 'split_at', split_at::varchar from datasets
    union all select dataset, 'split_seed', split_seed::varchar from datasets
    union all select dataset, 'click_window', click_window::varchar from datasets
    union all select dataset, 'by', unnest(sliced_by) from datasets
    union all select dataset, 'assist', unnest(assisted) from datasets
    union all select dataset, 'margin', ranking || '=' || margin from margins
)

select dataset, setting, value
from every_setting
where value is not null
order by dataset, setting, value;
