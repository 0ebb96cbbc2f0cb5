import re
from pathlib import Path


def test_the_adapters_import_only_public_names_and_their_own_module():
    sources = "".join(path.read_text() for path in Path(__file__).parents[2].glob("*_trimetric/*.py"))
    assert set(re.findall(r"(?:from|import) (trimetric[\w.]*)", sources)) == {"trimetric", "trimetric.adapters"}
