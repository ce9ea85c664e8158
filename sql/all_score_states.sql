-- Internal. The rows of score_cells for every version. It takes longer with each.
create view all_score_states as
from score_cells(true);
