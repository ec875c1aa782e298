"""The errors that viewmatch raises on purpose. Each message is one line that names the cause."""


class ViewmatchError(Exception):
    """Something could not be done. The command line prints the message and exits with 1."""


class UsageError(ViewmatchError, ValueError):
    """An argument or a setting is wrong. The command line exits with 2."""


class SourceError(ViewmatchError):
    """A picture, video, folder or manifest cannot be used."""


class GalleryError(ViewmatchError):
    """A gallery cannot be opened, read or changed as asked."""


class ArchiveError(ViewmatchError):
    """An archive's index cannot be opened, read or changed as asked."""
