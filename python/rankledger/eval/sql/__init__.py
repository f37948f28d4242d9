"""For Spider: an agent explores a database, and its query is graded by its result."""
