"""All the boards, in the order in which `score` fills them."""

from evalstore.boards.board import Board
from evalstore.boards.metrics import MetricBoard
from evalstore.boards.raters import RaterBoard
from evalstore.boards.scorers.board import ScorerBoard
from evalstore.boards.systems.board import SystemBoard
from evalstore.boards.vectors.board import VectorBoard

BOARDS: dict[str, type[Board]] = {
    board.name: board for board in (VectorBoard, MetricBoard, ScorerBoard, SystemBoard, RaterBoard)
}
