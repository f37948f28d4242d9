from serving import client, model  # noqa: F401
