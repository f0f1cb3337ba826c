"""What a file's name says of it."""

import re
from pathlib import Path
from typing import NamedTuple

SUFFIXES = {
    "image": ".png .jpg .jpeg .jpe .jfif .webp .bmp .gif .tif .tiff .avif .pgm .ppm .pbm .heic .heif .hif",
    "audio": ".wav .wave .flac .ogg .oga .opus .mp3 .aif .aiff .aifc .au .caf .w64 .rf64 .m4a .m4b .aac .wma .amr "
    ".3gp .3ga .webm .weba .mka .wv",
    "table": ".csv .tsv .tab .txt .dat .lvm .parquet .pq .xlsx .xlsm .xls .jsonl .ndjson .edf .bdf .hea",
    "array": ".npy .npz .mat .h5 .hdf5 .hdf .ts",
    # Usually settings or messages beside the data, but some devices write their data so.
    "maybe table": ".json .log",
    "zip": ".zip",
    "packed": ".gz .bz2 .xz",
}
FORMAT_OF = {suffix: name for name, suffixes in SUFFIXES.items() for suffix in suffixes.split()}


class Unread(NamedTuple):
    format: str | None
    name: str
    advice: str


_UNREAD = {
    ".dcm .dicom": Unread("image", "DICOM", "convert it to PNG or TIFF"),
    ".nii .mha .nrrd": Unread("image", "a medical volume", "save its slices as PNG or TIFF"),
    ".cr2 .cr3 .nef .arw .dng .orf .raf .rw2": Unread("image", "camera raw", "convert it to TIFF or JPEG"),
    ".fits .fit .czi .nd2 .lif .jp2 .jxl .exr": Unread(None, "", "convert pictures to TIFF, and logs to CSV"),
    ".svg .psd .eps .pdf": Unread(None, "a drawing or document", "export it as PNG or text"),
    ".mp4 .mov .avi .mkv .m4v": Unread(None, "video", "extract its sound as WAV, or its frames as PNG"),
    ".mid .midi": Unread(None, "MIDI", "render it to WAV"),
    ".cwa .gt3x .agd .tdms .mf4 .mdf .bag .mcap .ulg .c3d .gpx .tcx .mseed .sac": Unread(
        "table", "", "export it as CSV"
    ),
    ".fif .set .vhdr .gdf .xdf .acq": Unread("table", "", "export it as EDF or CSV"),
    ".ods .numbers .arff .sav .dta .rds .rdata .db .sqlite .feather .arrow": Unread(None, "", "save it as CSV"),
    ".pkl .pickle .pt .pth .joblib": Unread(None, "pickled Python", "save its arrays as .npz"),
    ".nc .zarr .tfrecord": Unread(None, "", "save its arrays as .npz"),
    ".tar .tgz .7z .rar .zst": Unread(None, "an archive other than zip or gzip", "unpack it first"),
}
UNREAD = {suffix: unread for suffixes, unread in _UNREAD.items() for suffix in suffixes.split()}
CLUTTER = re.compile(r"\..*|~\$.*|__macosx|__pycache__|@eadir|thumbs\.db|desktop\.ini", re.IGNORECASE)


class File(NamedTuple):
    location: str
    """Where it can be opened: in the cache, if it came from an archive."""
    name: str
    """The path below the source, with forward slashes."""
    suffix: str

    @classmethod
    def at(cls, location: str, name: str) -> File:
        dot = location.rfind(".")
        return cls(location, name, "" if dot < 0 or "/" in location[dot:] else location[dot:].lower())

    @property
    def path(self) -> Path:
        """Made on use, since a hundred thousand of them take a second."""
        return Path(self.location)

    @property
    def stem(self) -> str:
        base = self.name.rpartition("/")[2]
        return base.rpartition(".")[0] or base


def inner(file: File) -> File:
    """What a compressed file would be called once unpacked; any other file as it is."""
    packed = FORMAT_OF.get(file.suffix) == "packed"
    return File.at(*(text[: -len(file.suffix)] for text in file[:2])) if packed else file


def why_unread(file: File) -> str | None:
    """For a format that is known, but has no reader."""
    if FORMAT_OF.get(file.suffix, "packed") != "packed":
        return None
    unread = UNREAD.get(suffix := inner(file).suffix)
    return unread and f"{unread.name or f'the {suffix} format'} is not supported; {unread.advice}"


def printable(name: str) -> str:
    return name if name.isascii() else name.encode("utf-8", "backslashreplace").decode()


def is_parquet(path: Path) -> bool:
    return path.suffix.lower() in (".parquet", ".pq")
