-- Internal. What has changed of the topic since an item was computed from it; NULL if nothing that it read.
create macro item_changes(item, now) as
case
    when item.sources_digest != coalesce(now.sources_digest, '') then 'sources'
    when item.references_digest != coalesce(now.references_digest, '') then 'references'
    when item.tokens != now.tokens then 'language'
end;
