import openpyxl
import pytest

UNEMPLOYED = "Șomeri în martie;;\n;;\nJudeț;Femei;Rata\nAlba ;2.546;3,5%\nArad;361;-\nCluj;2.100;12%\nTOTAL;5.007;\n"
STACKED = [
    *(["Cazuri după sex"], ["Sex", "Canabis", "Opiacee"], ["Masculin", 497, 107], ["Feminin", 111, 48], []),
    *(["Cazuri după oraș"], ["Oras", "Internari", "Zile", "Cost"], ["Arad", 12, 90, 5100], ["Cluj", 31, 200, 9900]),
]


class Inputs:
    """A folder of files as institutions publish them."""

    def __init__(self, folder):
        self.folder = folder

    def text(self, name="someri.csv", content=UNEMPLOYED):
        (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
        (self.folder / name).write_text(content, "utf-8")
        return self.folder / name

    def workbook(self, name, **sheets):
        book = openpyxl.Workbook(write_only=True)
        for title, rows in sheets.items():
            sheet = book.create_sheet(title)
            for row in rows:
                sheet.append(row)
        book.save(self.folder / name)
        return self.folder / name

    def stacked(self, name="cazuri.xlsx", title="Cazuri"):
        return self.workbook(name, Date=[[title], *STACKED])

    def malformed(self):
        return self.text("rupt.csv", "judet,an\nAlba,2019\nArad,2020\nCluj,5,2021\nDolj,2022\n")


@pytest.fixture
def inputs(project):
    (project.root / "in").mkdir()
    return Inputs(project.root / "in")
