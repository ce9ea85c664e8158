-- Internal. A list of notes in English, or NULL. One that ends in a colon leads into the next.
create macro worded(notes) as
nullif(replace(array_to_string([each.english for each in notes], '; '), ': ; ', ': '), '');
