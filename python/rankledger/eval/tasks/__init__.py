"""The tasks, each a source of histories."""
