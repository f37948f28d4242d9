"""Memory for other tools. Each module needs an extra, so none is imported here."""
