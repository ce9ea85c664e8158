"""File formats: bytes to rows and back. Nothing here knows a kind of input."""
