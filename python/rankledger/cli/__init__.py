"""The `rankledger` command. Nothing here is part of the Python API."""
