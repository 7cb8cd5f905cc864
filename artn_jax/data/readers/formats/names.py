"""How the names of columns, arrays and classes are compared, and those that formats rely on."""

import unicodedata
from collections.abc import Sequence

LABEL_NAMES = ("label", "labels", "class", "target", "y")
SPREADSHEET_ERRORS = (
    *("#n/a", "#div/0!", "#value!", "#num!", "#ref!", "#name?", "#null!", "#spill!", "#calc!"),
    "#error!",
)
NO_LABEL = ("", "?", "nan", "<na>", *SPREADSHEET_ERRORS)

Labels = Sequence[str | None]  # None for an example without one.


def fold(name: str) -> str:
    """A name without the differences that nobody means: case, spacing and Unicode form."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())
