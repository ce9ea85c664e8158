"""From rows to text for a terminal, and to files."""
