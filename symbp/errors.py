"""Every error that symbp raises on purpose."""


class SymbpError(Exception):
    """The base of symbp's errors. The message names the cause in one line."""


class DefinitionError(SymbpError, ValueError):
    """A network or a claim is not well formed."""


class InputError(SymbpError, ValueError):
    """A file, a name or an option cannot be used."""


class LimitError(InputError):
    """An input is past one of the stated limits."""


class UnprovedError(SymbpError):
    """A formula that was to be printed or trained with could not be proved."""


class DataError(SymbpError, ValueError):
    """Data or settings given to a trainer cannot be used."""


class DivergenceError(SymbpError, FloatingPointError):
    """Training left the finite numbers."""
