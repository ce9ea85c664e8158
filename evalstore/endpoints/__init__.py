"""Calls to an OpenAI-compatible endpoint: the only way in which users' text leaves the machine."""

from evalstore.endpoints.bill import Bill, rough_tokens
from evalstore.endpoints.endpoint import Endpoint

__all__ = ["Bill", "Endpoint", "rough_tokens"]
