"""What Freshet raises. Each kind matches one of the command's exit statuses."""


class Error(Exception):
    """A call failed. The message names the cause and what to do next, and earlier batches stay."""

    exit_status = 1


class UsageError(Error, ValueError):
    """An argument, an option or a statement is wrong."""

    exit_status = 2


class SchemaChangeError(Error):
    """New columns stopped the run, as `evolution="failOnNewColumns"` or `stop_on_new_columns` asks."""

    exit_status = 3


class FilesHeldError(Error):
    """`read` could not read some files."""

    exit_status = 4


class LimitError(Error):
    """A limit that the caller set was passed, such as `max_bad`."""

    exit_status = 5


class FilesHeldWarning(UserWarning):
    """A run is done, but held files back. The next one tries them again."""


def kind_of(exit_status: int) -> type[Error]:
    """The exception for one of the command's exit statuses."""
    kinds = (UsageError, SchemaChangeError, FilesHeldError, LimitError)
    return next((kind for kind in kinds if kind.exit_status == exit_status), Error)
