"""The HTML report and the rating page. Each is imported on first use."""

from typing import TYPE_CHECKING

from evalstore import lazy

if TYPE_CHECKING:
    from evalstore.web import judge, report

__all__ = ["judge", "report"]
__getattr__ = lazy.importer(__name__, __all__)
