"""Lists of images: lines of a path and a label, or a table with a column of paths."""

import re
from pathlib import Path, PurePosixPath

from artn_jax.data.images import IMAGE_SUFFIX
from artn_jax.data.readers.formats import cells, text_files
from artn_jax.data.readers.formats.names import Labels, fold
from artn_jax.data.readers.formats.refusals import SOUND_SUFFIXES
from artn_jax.data.readers.formats.tables import Table
from artn_jax.data.readers.meaning.column_kinds import CATEGORY, NUMBER, kind_of, words_of
from artn_jax.data.readers.meaning.label_column import find_label
from artn_jax.data.readers.options import Reading
from artn_jax.errors import ArtnError, some_of

_SUFFIX = IMAGE_SUFFIX.removeprefix("(?i)").removesuffix("$")
_LINE = re.compile(rf'"?(.*?{_SUFFIX})"?(?:[\s,;]+"?(.*?)"?)?', re.IGNORECASE)
_TRIED = 40  # So many paths decide which folder they count from.
_MOST_FOLDERS = 200


def read_lines(path: Path, encoding: str | None) -> tuple[list[str], Labels]:
    """Lines of a path and perhaps a label. Empty if the file is no such list."""
    names: list[str] = []
    labels: list[str | None] = []
    with text_files.open_text(path, encoding) as file:
        for number, line in enumerate(file, start=1):
            if not line.strip(" \t,;\r\n") or line.startswith("#"):
                continue
            if match := len(line) < 5000 and _LINE.fullmatch(line.strip()):
                names.append(match[1])
                labels.append(match[2] or None)
            elif names:
                raise ArtnError(f"{path}, line {number} names no image. Correct or remove it.")
            elif number > 20 or len(re.findall("[\t,;]", line)) > 1:
                break  # Before the first entry, a line is a title, or the header of a table.
    return names, labels


def path_column(table: Table) -> str | None:
    for name, column in table.items():
        if cells.is_text(column) and cells.matching(column[:20], IMAGE_SUFFIX).mean() > 0.5:
            return name
    return None


def lists_sounds(table: Table) -> bool:
    pattern = f"(?i)({'|'.join(map(re.escape, SOUND_SUFFIXES))})$"
    texts = (column[:20] for column in table.columns[:20] if cells.is_text(column))
    return any(cells.matching(column, pattern).mean() > 0.5 for column in texts)


def has_features(table: Table) -> bool:
    """Whether a table has more numbers than a list of images would: a label, and perhaps one."""
    return sum(kind_of(name, column) == NUMBER for name, column in table.items()) > 2


def likely_labels(table: Table, paths: str, reading: Reading) -> list[str]:
    """The columns beside the paths that could hold classes."""
    skipped = {fold(paths), *reading.not_labels(), ""}
    others = [name for name in table.names if fold(name) not in skipped]
    likely = [name for name in others if kind_of(name, table[name]) in (CATEGORY, NUMBER)]
    return [name for name in likely if words_of(name) not in ("split", "fold", "set", "subset")]


def find_list_label(table: Table, paths: str, reading: Reading) -> list[str]:
    """The column with a usual name, or else the only one that could hold classes."""
    others = [x for x in table.names if fold(x) not in {fold(paths), *reading.not_labels(), ""}]
    likely = likely_labels(table, paths, reading)
    if reading.label_column is None and len(others) == 1:
        return others
    # To the search for labels, the likely columns are those that a target would lack.
    rest = tuple(name for name in table.names if name not in likely)
    target = Table(table.path, rest, tuple(table[name] for name in rest))
    return find_label(table, target, reading)


def locate(path: Path, names: list[str], reading: Reading, search: bool = True) -> list[Path]:
    """Where a list's images are, or nothing if they are not found.

    Paths count from `--image-root`, the list's folder, the one above it (as in TLlib), the current
    one or, if `search`, a folder beside the list.
    """
    relative = [PurePosixPath(name.replace("\\", "/")) for name in names]
    tried = relative[:: max(len(relative) // _TRIED, 1)]
    bases = [path.parent, path.absolute().parent.parent, Path()]
    root = Path(reading.image_root).expanduser() if reading.image_root else None
    if root and not root.is_dir():
        raise ArtnError(f"--image-root {root} is not a folder. Check the path.")

    def found_in(base: Path, skipped: int = 0) -> int:
        return sum(base.joinpath(*name.parts[skipped:]).is_file() for name in tried)

    # A list from another machine starts with folders that the root replaces.
    for skipped in range(len(tried[0].parts) if root else 0):
        if root and found_in(root, skipped):
            return [root.joinpath(*name.parts[skipped:]) for name in relative]
    base = max(bases, key=found_in)
    if not found_in(base) and search:
        beside = sorted(folder for folder in (root or path.parent).iterdir() if folder.is_dir())
        base = _only_likely(path, [f for f in beside[:_MOST_FOLDERS] if found_in(f)]) or base
    return [base / name for name in relative] if found_in(base) else []


def not_found(path: Path, names: list[str]) -> ArtnError:
    return ArtnError(
        f"The images that {path} lists were not found, such as '{names[0]}'. Name the folder that "
        "the paths start from with --image-root."
    )


def _only_likely(path: Path, folders: list[Path]) -> Path | None:
    """Domains often number their images alike, so a folder must be the only one, or be named."""
    words = set(words_of(path.stem).split())
    shared = [len(words & set(words_of(folder.name).split())) for folder in folders]
    best = [folder for folder, count in zip(folders, shared, strict=True) if count == max(shared)]
    if len(best) > 1:
        raise ArtnError(
            f"The images that {path} lists could be those in {some_of(best, 4)}. Name the folder "
            "with --image-root, or move the list into it."
        )
    return best[0] if best else None
