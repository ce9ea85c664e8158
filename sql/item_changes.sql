-- Internal. What has changed of the topic since an item was computed from it; NULL if nothing that it read.
create macro item_changes(sources_then, references_then, sources_now, references_now) as
'outdated: ' || case
    when sources_then != coalesce(sources_now, '') then 'sources'
    when references_then != coalesce(references_now, '') then 'references'
end || ' changed; run evalstore score';
