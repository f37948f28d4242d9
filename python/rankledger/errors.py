"""Every error derives from `LedgerError` and from the built-in that fits."""


class LedgerError(Exception):
    """The base of every error that rankledger raises."""


class InputError(LedgerError, ValueError):
    """An argument or an input file was refused. Nothing was changed."""


class InputTypeError(InputError, TypeError):
    """An argument has the wrong type. Nothing was changed."""


class UnknownEntryError(LedgerError, KeyError):
    """The scope has no entry with this id."""

    def __str__(self) -> str:
        # KeyError would put quotes around the message.
        return Exception.__str__(self)


class StorageError(LedgerError, OSError):
    """A file cannot be read or written."""


class FormatError(StorageError, ValueError):
    """The file is no ledger, is damaged, or has a newer format."""


class BusyError(StorageError, TimeoutError):
    """Another connection is in the way. The call can be repeated."""


class ClosedError(LedgerError, ValueError):
    """The ledger was closed, or was opened before a fork."""


class EmbedderError(LedgerError, ValueError):
    """The embedder cannot be loaded, or is not the one that the file records."""


class ModelError(LedgerError, RuntimeError):
    """A language model could not be loaded or did not answer."""


class ContextLengthError(ModelError):
    """The model refused a prompt as too long."""


class MissingExtraError(LedgerError, ImportError):
    """An optional dependency is not installed."""


def missing_extra(feature: str, extra: str) -> MissingExtraError:
    return MissingExtraError(
        f"{feature} needs the '{extra}' extra: "
        f'run pip install ".[{extra}]" in your rankledger clone'
    )
