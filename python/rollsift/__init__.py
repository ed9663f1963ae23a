"""Turn agent rollouts into an SFT dataset with exact masks and leakage checks.

The functions here run the rollsift command, and return what it prints with --json.
"""

from ._commands import audit, export, run, stats, verify
from ._errors import CheckFailed, Error, UsageError
from ._folder import ledger, load
from ._results import Audit, Build, LedgerLine, Record, Verification
from ._stage import Drop, Keep, serve

__all__ = [
    "Audit",
    "Build",
    "CheckFailed",
    "Drop",
    "Error",
    "Keep",
    "LedgerLine",
    "Record",
    "UsageError",
    "Verification",
    "audit",
    "export",
    "ledger",
    "load",
    "run",
    "serve",
    "stats",
    "verify",
]
