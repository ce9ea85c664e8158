"""What in a dataset would flatter or blur a ranking of vector sets."""

from evalstore.vectors.audit.checks import Finding, audit

__all__ = ["Finding", "audit"]
