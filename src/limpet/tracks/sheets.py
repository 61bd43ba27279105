"""Large tables as CSV and XLSX, with the user's text kept as text."""

import zipfile
from collections.abc import Iterator
from pathlib import Path
from xml.sax.saxutils import escape

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from limpet.core.files import replacing
from limpet.tracks.rows import as_cell, guarded

PIECE = 65536
SHEET_ROWS = 2**20 - 1
"""What Excel takes under a header."""
SCHEMAS = "http://schemas.openxmlformats.org"
OFFICE = f"{SCHEMAS}/officeDocument/2006/relationships"
SPREADSHEET = "application/vnd.openxmlformats-officedocument.spreadsheetml"


def rounded(values: np.ndarray, digits: int = 10) -> np.ndarray:
    """To so many digits of the largest value, which keeps text short."""
    largest = np.abs(values[np.isfinite(values)]).max(initial=1e-9)
    return np.round(values, digits - int(np.ceil(np.log10(largest)))) + 0.0


def write_csv(table: pd.DataFrame, path: Path) -> None:
    """Text columns must be categorical. This is many times faster than pandas' own writer."""
    columns = {
        str(place): column.cat.rename_categories(guarded) if column.dtype == "category" else column
        for place, (_, column) in enumerate(table.items())
    }
    columns |= {
        place: pd.Series(rounded(column.to_numpy())) for place, column in columns.items() if column.dtype == float
    }
    with replacing(path) as draft, draft.open("wb") as file:
        file.write((",".join(as_cell(name) for name in table.columns) + "\n").encode())
        arrow = pa.table({place: pa.Array.from_pandas(column) for place, column in columns.items()})
        pyarrow.csv.write_csv(arrow, file, pyarrow.csv.WriteOptions(include_header=False))


def lines(*parts: str | np.ndarray | pa.Array) -> Iterator[bytes]:
    """One run of UTF-8 text for each row: the parts joined, with NaN as nothing. Arrays have a value for each row."""
    for start in range(0, max(len(part) for part in parts if not isinstance(part, str)), PIECE):
        texts = [part if isinstance(part, str) else _as_text(part[start : start + PIECE]) for part in parts]
        rows = pc.binary_join_element_wise(*texts, "", null_handling="replace")
        yield pc.binary_join(pa.ListArray.from_arrays([0, len(rows)], rows), "")[0].as_buffer().to_pybytes()


def chosen(texts: list[str], codes: np.ndarray) -> pa.Array:
    """For `lines`: each row's text, by its number."""
    return pa.DictionaryArray.from_arrays(np.ascontiguousarray(codes, np.int32), pa.array(texts, pa.string()))


def _as_text(values: np.ndarray | pa.Array) -> pa.Array:
    return pc.cast(pa.array(values, from_pandas=True) if isinstance(values, np.ndarray) else values, pa.string())


def write_xlsx(table: pd.DataFrame, path: Path) -> None:
    """A workbook with as many sheets as the rows need. Libraries take minutes where this takes seconds."""
    numbers = range(1, max(-(-len(table) // SHEET_ROWS), 1) + 1)
    kinds = {"workbook": "sheet.main", **{f"sheet{number}": "worksheet" for number in numbers}}
    overrides = "".join(
        f'<Override PartName="/xl/{name}.xml" ContentType="{SPREADSHEET}.{kind}+xml"/>' for name, kind in kinds.items()
    )
    sheets = "".join(f'<sheet name="tracks{f" {n}" if n > 1 else ""}" sheetId="{n}" r:id="r{n}"/>' for n in numbers)
    links = '<Default Extension="rels" ContentType="application/vnd.openxmlformats-package.relationships+xml"/>'
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as book:
        book.writestr(
            "[Content_Types].xml", f'<Types xmlns="{SCHEMAS}/package/2006/content-types">{links}{overrides}</Types>'
        )
        book.writestr("_rels/.rels", _relationships("officeDocument", ["xl/workbook.xml"]))
        book.writestr("xl/_rels/workbook.xml.rels", _relationships("worksheet", [f"sheet{n}.xml" for n in numbers]))
        namespace = f'xmlns="{SCHEMAS}/spreadsheetml/2006/main"'
        book.writestr(
            "xl/workbook.xml", f'<workbook {namespace} xmlns:r="{OFFICE}"><sheets>{sheets}</sheets></workbook>'
        )
        for number in numbers:
            with book.open(f"xl/sheet{number}.xml", "w") as sheet:
                sheet.write(
                    f"<worksheet {namespace}><sheetData><row>{''.join(map(_text_cell, table.columns))}</row>".encode()
                )
                part = table.iloc[(number - 1) * SHEET_ROWS : number * SHEET_ROWS]
                sheet.writelines(
                    lines("<row>", *(cell for _, column in part.items() for cell in _cells(column)), "</row>")
                )
                sheet.write(b"</sheetData></worksheet>")


def _relationships(kind: str, targets: list[str]) -> str:
    links = "".join(
        f'<Relationship Id="r{n}" Type="{OFFICE}/{kind}" Target="{to}"/>' for n, to in enumerate(targets, 1)
    )
    return f'<Relationships xmlns="{SCHEMAS}/package/2006/relationships">{links}</Relationships>'


def _text_cell(text: str) -> str:
    """An inline string, which a spreadsheet never reads as a formula. `_x005F_` is its escape for an underscore."""
    return f'<c t="inlineStr"><is><t>{escape(text).replace("_x", "_x005F_x")}</t></is></c>'


def _cells(column: "pd.Series[float]") -> list[str | np.ndarray | pa.Array]:
    if column.dtype == "category":
        return [chosen([_text_cell(text) for text in column.cat.categories], column.cat.codes.to_numpy())]
    values, empty = column.to_numpy(), column.isna().to_numpy()
    return [chosen(["<c><v>", "<c/>"], empty), values, chosen(["</v></c>", ""], empty)]
