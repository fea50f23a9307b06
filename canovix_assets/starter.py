"""The files that a new project starts with."""

from pathlib import Path

_PACKAGE = Path(__file__).parent
#: A wheel carries them inside the package; a checkout has them beside it.
SHIPPED = _PACKAGE / "shipped" if (_PACKAGE / "shipped").is_dir() else _PACKAGE.parent
