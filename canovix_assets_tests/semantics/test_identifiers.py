import pyarrow as pa
import pytest
from stdnum.ro import cui as reference

from canovix_assets.semantics.identifiers import cui, domain, phone

CUIS = {
    "18547290": "18547290",
    "RO18547290": "18547290",
    "ro 185 472 90": "18547290",
    "C.U.I.: RO-18547290": "18547290",
    "0018547290": "18547290",
    "18547290,00": "18547290",
    "18547291": None,
    "0": None,
    "RO": None,
    "DE18547290": None,
    "1850101120011": None,
    "18547290, 19": None,
}
PHONES = {
    "0264 123 456": "+40264123456",
    "264123456": "+40264123456",
    "(021) 312.34.56": "+40213123456",
    "+40 (0)722-123-456": "+40722123456",
    "0040722123456": "+40722123456",
    "40722123456": "+40722123456",
    "Tel: 0264/123456 int. 12": "+40264123456",
    "+49 30 123456": "+4930123456",
    "004930123456": "+4930123456",
    "0264123456; 0722123456": None,
    "219345": None,
    "0123456789": None,
    "07221234567": None,
    "nu are": None,
}
DOMAINS = {
    "https://www.Exemplu.ro/contact?a=b": "exemplu.ro",
    "WWW.EXEMPLU.RO": "exemplu.ro",
    "http://primaria.exemplu.ro:8080": "primaria.exemplu.ro",
    "prenume.nume@exemplu.ro": "exemplu.ro",
    "E-mail: a@exemplu.ro; b@exemplu.ro": "exemplu.ro",
    "https://exemplu.ro/pagina@altul.ro": "exemplu.ro",
    "www.pădure.ro": "pădure.ro",
    "a@exemplu.ro, b@altul.ro": None,
    "a@exemplu.ro/b@altul.ro": None,
    "www.primaria exemplu.ro": None,
    "http://10.0.0.1/": None,
    "www.exemplu": None,
    "nu are": None,
}


@pytest.mark.parametrize(("rule", "cases"), [(cui, CUIS), (phone, PHONES), (domain, DOMAINS)])
def test_spellings(rule, cases):
    assert dict(zip(cases, rule(pa.array(list(cases))).to_pylist(), strict=True)) == cases


@pytest.mark.parametrize("rule", [cui, phone, domain])
@pytest.mark.parametrize("cells", [[], [None], [None, "x.", ""]])
def test_nothing_gives_nothing(rule, cells):
    assert rule(pa.array(cells, pa.string())).to_pylist() == [None] * len(cells)


def test_the_check_digit_agrees_with_an_independent_one():
    numbers = [str(start + step) for start in (1, 4_000_000, 9_999_999_000) for step in range(1000)]
    assert cui(pa.array(numbers)).is_valid().to_pylist() == [reference.is_valid(number) for number in numbers]
