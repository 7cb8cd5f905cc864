"""What the command line would say, for a caller in Python."""

import re
from collections.abc import Iterable

_PYTHON_TERMS = {
    r"add `--class-weight balanced`, with a new --workdir": "pass class_weight='balanced'",
    r"give that input again with --labels.*it(?=\.)": "correct it in y_target",
    r"add `--unknown`": "pass unknown=True",
    r"`--no-unknown`": "unknown=False",
    r"--target-shares": "target_shares",
    r", or adapt from the source data with --shared-columns.*": ", or drop it from X.",
    r" If it is one instant of a log, add --window N\.": "",
    r"add --kind (\w+)": r"pass kind='\1'",
    r"Add --time-column or --group-column": "Pass groups=",
    r"add --group-column (.*)\.$": r"drop \1, and pass it as groups=.",
    r"--numeric": "numeric=",
    r"add --missing=\S*\d": "replace it with NaN",
    r"add it to --ignore": "drop the column",
    r"adapt with --ignore": "drop the column",
    r"--config\.([\w.]+)=(\d+)": r"config={'\1': \2}",
    r"--config\.([\w.]+)=([\w./-]*\w)": r"config={'\1': '\2'}",
}


def assumptions(notes: Iterable[str]) -> list[str]:
    """The notes that a caller must not miss: a column left out, or a guess that an option changes.

    The command line prints every note, but a library that succeeds is silent.
    """
    return [note for note in notes if note.startswith("Left out") or re.search(r"--\w", note)]


def in_python_terms(messages: Iterable[str]) -> list[str]:
    """Messages name options of the command line, for which the estimator has parameters."""
    texts = list(messages)
    for option, parameter in _PYTHON_TERMS.items():
        texts = [re.sub(option, parameter, text) for text in texts]
    return texts
