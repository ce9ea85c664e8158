-- Internal. A list of one note, in the form that tables hold. The macro wording is made from notes/en.toml.
create macro note(code, text := '') as
[{'code': code, 'blanks': map {'text': text}, 'english': replace(wording(code), '{text}', text)}];
