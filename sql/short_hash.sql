-- Internal. A 64-bit number for a text, the same in every version of DuckDB.
create macro short_hash(text) as ('0x' || left(md5(text), 16))::ubigint;
