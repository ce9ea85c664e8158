-- Internal. The text_digest of a pair of articles, given theirs. It is the same in either order.
create macro pair_digest(a, b) as least(a, b) || greatest(a, b);
