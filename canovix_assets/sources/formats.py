"""Telling from its name and label that a file is plainly no table. The bytes decide for all the others."""

_OTHER_FORMATS = """
    pdf doc docx odt rtf ppt pptx md jpg jpeg png gif tif tiff bmp svg mp3 mp4 avi
    xml xsd json geojson rdf ttl kml kmz shp gml dwg wms wfs api rar 7z exe yaml yml parquet
"""
_NOT_TABLES = frozenset(_OTHER_FORMATS.split())
_TABLES = frozenset(("csv", "tsv", "txt", "xls", "xlsx", "xlsm", "xlsb", "ods", "zip", "gz"))


def _kind(name: str, label: str) -> str:
    extension = name.rpartition(".")[2].lower()
    return extension if extension in _TABLES | _NOT_TABLES else label.lower().strip(". ").rpartition("/")[2]


def may_be_table(name: str, label: str = "") -> bool:
    return _kind(name, label) not in _NOT_TABLES


def looks_like_table(name: str, label: str = "") -> bool:
    return _kind(name, label) in _TABLES
