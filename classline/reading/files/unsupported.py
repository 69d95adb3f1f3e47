"""Formats that people keep tables in, and that cannot be read."""

from classline.project.errors import UserError

SUFFIXES_OF_FORMAT = {
    "SPSS": (".sav", ".zsav", ".por"),
    "SAS": (".sas7bdat", ".xpt"),
    "R": (".rds", ".rda", ".rdata"),
    "MATLAB": (".mat",),
    "Minitab": (".mtw", ".mpx", ".mwx"),
    "JMP": (".jmp",),
    "HDF5": (".h5", ".hdf5"),
    "NumPy": (".npy", ".npz"),
    "pickle": (".pkl", ".pickle"),
    "Arrow": (".feather", ".arrow"),
    "Avro": (".avro",),
    "ORC": (".orc",),
    "database": (".db", ".sqlite", ".sqlite3", ".mdb", ".accdb", ".dbf", ".sql"),
    "XML": (".xml",),
    "HTML": (".html", ".htm"),
    "Numbers": (".numbers",),
    "PDF": (".pdf",),
    "Word": (".doc", ".docx"),
}
ARCHIVES = (".7z", ".rar", ".tar", ".tgz", ".zst")


def refuse_unsupported(name: str, suffix: str) -> None:
    if suffix in ARCHIVES:
        raise UserError(f"{name}: {suffix} archives cannot be read. Unpack it first.")
    for kind, suffixes in SUFFIXES_OF_FORMAT.items():
        if suffix in suffixes:
            raise UserError(f"{name}: {kind} files cannot be read. Save it as .xlsx or .csv.")
