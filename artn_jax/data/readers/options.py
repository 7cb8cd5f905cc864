"""What a user can say about how their files are read."""

from dataclasses import dataclass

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

    def named_columns(self) -> dict[str, tuple[str, ...]]:
        """The options that were given and name columns other than the labels', with those names."""
        options = {
            "--categorical": self.categorical,
            "--numeric": self.numeric,
            "--ignore": self.ignore,
        }
        return {option: names for option, names in options.items() if names}
