"""What a user can say about how their files are read."""

from dataclasses import dataclass

from artn_jax.data.readers.formats.names import fold

KINDS = ("images", "table", "text", "signal")


@dataclass(frozen=True)
class Reading:
    """Each field is the command-line option of the same name. None leaves it to the files."""

    kind: str | None = None  # One of `KINDS`.
    label_column: str | None = None
    categorical: tuple[str, ...] = ()
    numeric: tuple[str, ...] = ()
    ignore: tuple[str, ...] = ()
    encoding: str | None = None  # None is UTF-8. Commas separate one for each file.
    decimal: str | None = None  # "." or ",".
    image_root: str | None = None
    class_level: int | None = None  # 1 for the folders just inside the given one.
    skip_unreadable: bool = False
    sheet: str | None = None  # Commas separate one for each workbook.
    shared_columns: bool = False
    window: int | None = None
    hop: int | None = None  # None is the window's length.
    time_column: str | None = None
    group_column: str | None = None
    missing: tuple[str, ...] = ()
    regression: bool = False  # The labels are numbers to predict.
    # No option. A run that was started before format 3 needs the very inputs that it had: no parts
    # of dates, no offsets, no other representation, and a split and a scale from all rows alike.
    as_in_format_2: bool = False

    def not_labels(self) -> set[str]:
        """The folded names of the columns that an option gives another use."""
        return set(map(fold, (*self.ignore, self.time_column or "", self.group_column or "")))

    def named_columns(self) -> dict[str, tuple[str, ...]]:
        """The options that were given and name columns other than the labels', with those names."""
        options = {
            "--categorical": self.categorical,
            "--numeric": self.numeric,
            "--ignore": self.ignore,
            "--time-column": (self.time_column,) if self.time_column else (),
            "--group-column": (self.group_column,) if self.group_column else (),
        }
        return {option: names for option, names in options.items() if names}
