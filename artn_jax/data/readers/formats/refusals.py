"""The formats that are known and not read, and how to convert those that are common."""

from pathlib import Path

from artn_jax.errors import ArtnError

FORMATS_READ = "CSV, .xlsx, Parquet, JSON Lines, ARFF, svmlight, .npz, .npy and .mat"
SOUND_SUFFIXES = (
    *(".wav", ".mp3", ".flac", ".ogg", ".oga", ".opus", ".m4a", ".aac", ".aif", ".aiff", ".au"),
    *(".wma", ".sph"),
)
_FROM_SOUNDS = (
    "Load the sounds at one sampling rate, as librosa.load does, cut them into windows of equal "
    "length, and save those as signals, with numpy.savez(path, X=windows, y=labels)."
)
CONVERSIONS = {
    **dict.fromkeys(SOUND_SUFFIXES, _FROM_SOUNDS),
    ".ts": (
        "Load it with X, y = aeon.datasets.load_from_ts_file(path), and save the series as "
        "signals, with numpy.savez(path, X=X, y=y)."
    ),
    ".h5ad": (
        "Load it with data = anndata.read_h5ad(path), and save a table, with "
        "data.to_df().assign(label=data.obs['cell_type']).to_parquet(path)."
    ),
    ".mtx": (
        "Load it with X = scipy.io.mmread(path), transpose it if each example is a column, as in "
        "10x Genomics' files, and save it with scipy.sparse.save_npz(path, X.tocsr())."
    ),
}
# Any other suffix is tried as text, since lists and svmlight files have all sorts.
NOT_READ = {
    *CONVERSIONS,
    *(".xls", ".xlsb", ".ods", ".numbers", ".xml", ".html", ".htm", ".yaml", ".yml"),
    *(".pkl", ".pickle", ".joblib", ".pt", ".pth", ".safetensors", ".onnx", ".ipynb", ".sql"),
    *(".h5", ".hdf5", ".loom", ".nc", ".feather", ".arrow", ".orc", ".avro", ".tfrecord", ".tsf"),
    *(".db", ".sqlite", ".rds", ".rda", ".rdata", ".sav", ".dta", ".sas7bdat", ".md", ".rtf"),
    *(".tar", ".tgz", ".7z", ".rar", ".zst", ".pdf", ".doc", ".docx", ".svg", ".dcm", ".nii"),
    *(".mp4", ".avi"),
}


def not_read(path: Path, suffix: str) -> ArtnError:
    others = f"The formats that are read are {FORMATS_READ}, and folders or lists of images."
    return ArtnError(f"{path}: {suffix} files are not read. {CONVERSIONS.get(suffix, others)}")


def holds_sounds(where: object) -> ArtnError:
    return ArtnError(f"{where} holds sound files, which are not read. {_FROM_SOUNDS}")
