"""Name a binary file that was given where text is expected."""

import re

_SIGNATURES = {
    rb"%PDF-": "a PDF document",
    rb"\x89PNG|\xff\xd8\xff|GIF8[79]a|II\*\0|MM\0\*": "an image",
    rb"SQLite format 3": "an SQLite database",
    rb"ARROW1|FEA1": "an Arrow or Feather file",
    rb"\x89HDF": "an HDF5 file",
    rb"\x93NUMPY": "a NumPy array",
    rb"\x80[\x02-\x05]": "a Python pickle",
    rb"RD[ABX]\d\n|X\n\0": "an R data file",
    rb"7z\xbc\xaf|Rar!|\x28\xb5\x2f\xfd": "an archive of a kind that foldwise does not unpack",
}
# What foldwise reads under the right name.
_MISNAMED = {
    rb"PK\x03\x04": ("a zip archive", ".zip, .xlsx or .ods"),
    rb"\xd0\xcf\x11\xe0": ("an Office file", ".xls"),
    rb"PAR1": ("a Parquet file", ".parquet"),
    rb"\x1f\x8b": ("a gzip file", ".csv.gz"),
    rb"BZh\d1AY": ("a bzip2 file", ".csv.bz2"),
    rb"\xfd7zXZ": ("an xz file", ".csv.xz"),
    rb"\$FL[23]": ("an SPSS file", ".sav"),
    rb"<stata_dta>": ("a Stata file", ".dta"),
    rb"HEADER RECORD\*": ("a SAS transport file", ".xpt"),
    rb"\0{12}\xc2\xea\x81": ("a SAS file", ".sas7bdat"),
}
_CONTROLS = re.compile(rb"[\x02-\x08\x0e-\x19]")
_WIDE_MARKS = (b"\xff\xfe", b"\xfe\xff", b"\0\0\xfe\xff")


def describe_binary(start: bytes) -> str | None:
    """Say what a file that starts so is, and what to do, unless it may be text in some encoding."""
    controls = len(_CONTROLS.findall(start))
    if controls or b"\0" in start or start.startswith(b"%PDF-"):
        for signature, (kind, ending) in _MISNAMED.items():
            if re.match(signature, start):
                return f"{kind}, not text. If it holds a table, give it a name that ends in {ending}."
        for signature, kind in _SIGNATURES.items():
            if re.match(signature, start):
                return f"{kind}, not text. Save the table as CSV or Parquet."
    if not start.startswith(_WIDE_MARKS) and (bytes(8) in start or controls > max(2, 0.02 * len(start))):
        return "a binary file of a kind that foldwise does not read. Save the table as CSV or Parquet."
    return None
