"""What in a dataset would flatter or blur a ranking of vector sets."""

from evalstore.vectors.audit.checks import Finding, audit
from evalstore.vectors.audit.giveaways import commonest_giveaway

__all__ = ["Finding", "audit", "commonest_giveaway"]
