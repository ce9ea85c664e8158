-- Internal. The rows of score_cells that score keeps up to date: all but those of versions that rest.
create view score_states as
from score_cells(false);
