-- Internal. The notes of an item that stands, from its state and the reason that its maker gave.
create macro item_notes(state, reason) as
case
    when state = 'failed' then note('failed') || note('text', text := reason)
    when reason is not null then note('text', text := reason)
end;
