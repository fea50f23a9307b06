"""Which of one publisher's packages are releases of the same dataset.

Packages whose titles have the same subject form a series. Two series join when their titles are alike, nothing in
them names a different thing, and they take turns in time:

    Acte de deces eliberate, 2020       Acte de deces înregistrate, 2021       one dataset, retitled
    Acte de deces înregistrate, 2021    Acte de naștere înregistrate, 2021     two: both exist for 2021
"""

import logging
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import combinations, pairwise, product
from statistics import median_low

from rapidfuzz import fuzz

from canovix_assets.normalize.periods import Period, unaccented, undated_words
from canovix_assets.sources.packages import Package

log = logging.getLogger(__name__)

#: The stems of the words that say what a title is about.
Subject = frozenset[str]

_STOP_WORDS = """
    a ai al ale aferent aferenta aferente an anul anului ani anii catre cu data de din in intre intervalul la lui luna
    lunii lunile pana pe pentru perioada privind saptamana si stadiu csv xls xlsx completare continuare
    situatie situatia lista listei publicat publicata valabila valabile
"""
_STOP_WORD_SET = frozenset(_STOP_WORDS.split())
#: Words that come and go between releases. Unlike the stop words, they stay in a family's name.
_PADDING = """
    acestora aflate cadrul care cele celor cfm cnf conform cuprinzand date despre efectuate inregistrate nivel privire
    prin pt referinta referitoare romania sau situatii stadii statistice statistica valabil set periodic prezent
    nr numarul inclusiv realizate derulate desfasurate aferente informatii evidenta principalelor perioda
    anumita emise depuse
"""
#: The start of a range (`22 28.05.2023`), a two-digit year, and the number of a version.
_BESIDE_A_DATE = re.compile(r"(?:\b\d\d? )*#(?: (?:\d{1,2}|nr_\d+)\b)*")
#: `Sesiunea 2 - 2022` names a table by its number, although a date follows.
_NUMBERED_TABLE = re.compile(r"\b(sesiunea|formular(?:ul)?|anexa|tabel(?:ul)?|titlul?|etapa|sector(?:ul)?) (\d\d?)\b")
_PART_OF_A_YEAR = re.compile(r"\b(?:primele )?(?:\d\d?|trei|sase|noua) luni\b")
#: `Buletin nr. 2` numbers an issue, where `formular 2` names another table.
_ISSUE_NUMBER = re.compile(r"(?<!formular )(?<!anexa )(?<!tabel )\bnr \d\d?\b(?! \d{4})")
_LAW = re.compile(r"\b(?:leg(?:e|ea|ii)|l|oug|og|hg) (?:nr )?(\d{1,4})(?: \d{4})?\b")
_UPDATE_NOTE = re.compile(r"\(se actualiz[^)]*\)")
#: `PO CA` for POCA, in a title that is not all capitals.
_SPLIT_ACRONYM = re.compile(r"\b([A-Z]{2}) ([A-Z]{2})\b(?=[^A-Z]*$)")
_NUMERALS = {"i": "1", "ii": "2", "iii": "3", "iv": "4"}
#: Four letters are kept, so that initials such as POC and POCA stay apart.
_ENDING = re.compile(r"(?<=[a-z]{4})(?:uri|lor|l|[aeiu])+$")


# The subject of a title


def subject_words(text: str) -> list[str]:
    """The words of a name or title, less its periods and stop words."""
    numbered = _NUMBERED_TABLE.sub(r"\1_\2", " ".join(undated_words(text)))
    words = _BESIDE_A_DATE.sub(" ", numbered).replace("_", " ").split()
    # Initials are written both ways: `I.S.C.` and `ISC`.
    joined = re.sub(r"\b[a-z](?: [a-z]\b)+", lambda initials: initials[0].replace(" ", ""), " ".join(words))
    return [word.lower() for word in joined.split() if word not in _STOP_WORD_SET]


def _stem(word: str) -> str:
    return _NUMERALS.get(word) or _ENDING.sub("", word)


_PADDING_STEMS = frozenset(map(_stem, _PADDING.split()))


@lru_cache(maxsize=50_000)
def subject(text: str) -> Subject:
    """The same for `Situația plăților, mai 2020` and `plati-situatie-2021`."""
    text = _SPLIT_ACRONYM.sub(r"\1\2", _UPDATE_NOTE.sub("", text))
    words = " ".join(subject_words(text))
    words = _LAW.sub(r"law\1", _PART_OF_A_YEAR.sub("", words))
    stems = frozenset(map(_stem, _ISSUE_NUMBER.sub("", words).split()))
    return stems - _PADDING_STEMS or stems


@lru_cache(maxsize=50_000)
def _topic(title: str, publisher: str) -> Subject:
    """The subject, less the publisher's own name or initials, which titles carry only now and then."""
    about, name = subject(title), subject(publisher)
    own_name = name if name <= about else {_stem(_initials(publisher))}
    return about - own_name or about


@lru_cache(maxsize=50_000)
def _publisher_words(title: str, publisher: str) -> Subject:
    """What may only be naming the publisher: a word of its name, or initials, which shift as ministries are renamed."""
    initials = _initials(publisher)
    acronyms = [word.lower() for word in re.findall(r"\b[A-Z]{2,8}\b", unaccented(title))]
    return subject(publisher) | {_stem(word) for word in acronyms if _are_similar_initials(word, initials)}


def _initials(name: str) -> str:
    return "".join(word[0] for word in subject_words(name))


def _are_similar_initials(word: str, initials: str) -> bool:
    is_reshuffled = len(word) > 3 and word[:1] == initials[:1] and fuzz.ratio(sorted(word), sorted(initials)) >= 80
    return is_reshuffled or initials.startswith(word)


@lru_cache(maxsize=50_000)
def _proper_names(title: str) -> Subject:
    """The words that a title writes with a capital, such as `Serbia`, other than its first."""
    words = re.findall(r"[A-Za-z]+", unaccented(title))
    return subject(" ".join(word for word in words[1:] if word.istitle()))


@lru_cache(maxsize=50_000)
def _acronyms(title: str) -> Subject:
    """The words in capitals, such as `PNDL`. In a title that is mostly capitals, none stands out."""
    words = re.findall(r"[A-Za-z]+", unaccented(title))
    capitals = [word for word in words if word.isupper()]
    return subject(" ".join(capitals)) if len(capitals) <= max(len(words) / 2, 2) else frozenset()


def _differences(one: Subject, other: Subject) -> tuple[Subject, Subject]:
    """The words that only each has, not counting one that the other has mistyped or shortened."""
    respelt = set()
    for left, right in product(one - other, other - one):
        if _is_respelt(left, right):
            respelt |= {left, right}
    return one - other - respelt, other - one - respelt


@lru_cache(maxsize=200_000)
def _is_respelt(one: str, other: str) -> bool:
    short, long = sorted((one, other), key=len)
    is_shortened = len(short) > 2 and len(long) > 5 and long.startswith(short)
    is_mistyped = len(long) > 4 and short[0] == long[0] and fuzz.ratio(short, long) > 82
    return (short + long).isalpha() and (is_shortened or is_mistyped)


def swap_words(one: Subject, other: Subject) -> bool:
    """Whether each has a word that the other lacks, as titles of different things do."""
    return all(_differences(one, other))


def name_fits_title(name: str, package: Package) -> bool:
    """Whether a package's name is about what its title is. It may be shorter, but not swap words for others."""
    named, titled = subject(name), subject(package.title)
    return bool(named & titled) and not swap_words(named, titled)


def are_titled_alike(one: Package, other: Package) -> bool:
    """Whether two titles differ only by period, word order, grammar, typos or the publisher's own name."""
    topics = [_topic(package.title, package.publisher or "") for package in (one, other)]
    numbers = [set(re.findall(r"\bnr_\d+", " ".join(undated_words(package.title)))) for package in (one, other)]
    return not any(_differences(*topics)) and numbers[0] == numbers[1]


# Joining series


@dataclass(frozen=True, eq=False)
class _Series:
    """Packages whose titles have one subject."""

    about: Subject
    packages: list[Package]

    @cached_property
    def periods(self) -> set[Period]:
        return {package.period for package in self.packages if package.period}

    @cached_property
    def upload_days(self) -> set[str]:
        return {package.created[:10] for package in self.packages}

    @cached_property
    def names(self) -> set[Subject]:
        return {subject(package.name) for package in self.packages if name_fits_title(package.name, package)}

    @cached_property
    def publisher_words(self) -> Subject:
        return _publisher_words(self.packages[0].title, self.packages[0].publisher or "")

    @cached_property
    def proper_names(self) -> Subject:
        return frozenset().union(*(_proper_names(package.title) for package in self.packages))

    @cached_property
    def codes(self) -> Subject:
        """Its numbers and acronyms."""
        acronyms = frozenset().union(*(_acronyms(package.title) for package in self.packages))
        return frozenset(word for word in self.about if word in acronyms or not word.isalpha())


@dataclass(frozen=True)
class _Comparison:
    """How the titles of two series differ."""

    one: _Series
    other: _Series
    shared: int
    #: The words that only each has, but for those that only name the publisher.
    only_one: Subject
    only_other: Subject

    @property
    def likeness(self) -> float:
        return self.shared / (self.shared + len(self.only_one) + len(self.only_other))

    @property
    def swaps_words(self) -> bool:
        return bool(self.only_one and self.only_other)

    @property
    def swaps_one_word(self) -> bool:
        return len(self.only_one) == len(self.only_other) == 1

    @property
    def are_sisters(self) -> bool:
        """One word in place of one other is how a publisher names a sister dataset."""
        return self.swaps_one_word and not self.share_a_name

    @property
    def adds_words(self) -> bool:
        return bool(self.only_one) != bool(self.only_other)

    @property
    def longer(self) -> _Series:
        return self.one if self.only_one else self.other

    @property
    def shorter(self) -> _Series:
        return self.other if self.only_one else self.one

    @property
    def share_a_name(self) -> bool:
        return bool(self.one.names & self.other.names)

    @property
    def are_concurrent(self) -> bool:
        return _are_concurrent([self.one], [self.other])


def _compare(one: _Series, other: _Series) -> _Comparison:
    only_one, only_other = _differences(one.about, other.about)
    shared = len(one.about - only_one)
    return _Comparison(one, other, shared, only_one - one.publisher_words, only_other - other.publisher_words)


_Group = tuple[_Series, ...]


def group_packages(packages: Iterable[Package]) -> list[list[Package]]:
    """Group one publisher's packages by dataset. Series that are worded alike join, the most alike first."""
    all_series = _by_subject(packages)
    comparisons = [_compare(one, other) for one, other in combinations(all_series, 2) if one.about & other.about]
    rules = _Rules(all_series, comparisons)
    groups: dict[_Series, _Group] = {series: (series,) for series in all_series}
    comparisons.sort(key=lambda pair: -pair.likeness)
    for are_one_dataset in (rules.is_retitled, rules.is_succeeded, rules.is_filled_in):
        for pair in comparisons:
            group, other = groups[pair.one], groups[pair.other]
            if group is not other and are_one_dataset(pair, group, other):
                log.debug("Joined %r and %r", pair.one.packages[0].title, pair.other.packages[0].title)
                groups |= dict.fromkeys(joined := group + other, joined)
    return [_packages_of(group) for group in dict.fromkeys(groups.values())]


def _packages_of(group: Sequence[_Series]) -> list[Package]:
    return [package for series in group for package in series.packages]


def _by_subject(packages: Iterable[Package]) -> list[_Series]:
    found: dict[Subject, list[Package]] = {}
    for package in packages:
        about = _topic(package.title, package.publisher or "") or subject(package.name) or frozenset([package.name])
        found.setdefault(about, []).append(package)
    return [_Series(about, members) for about, members in found.items()]


class _Rules:
    """When two series are one dataset, given what the publisher's other titles show."""

    def __init__(self, series: Sequence[_Series], comparisons: Sequence[_Comparison]) -> None:
        #: A word that is ever written in lower case is a common one, however another title writes it.
        titles = " ".join(package.title for one in series for package in one.packages)
        self._common_words = {_stem(word) for word in re.findall(r"\b[a-z]+\b", unaccented(titles))}
        #: Words that the publisher swaps to tell two datasets of the same periods apart, as `deces` and `naștere`.
        self._contrasts: set[str] = set()
        #: For each title, those that add words to it and could continue it.
        self._longer: dict[_Series, list[_Series]] = {}
        for pair in comparisons:
            if pair.swaps_one_word and pair.likeness >= 1 / 3 and pair.are_concurrent:
                self._contrasts |= pair.only_one | pair.only_other
            elif pair.adds_words and pair.likeness >= 0.5 and not pair.are_concurrent:
                self._longer.setdefault(pair.shorter, []).append(pair.longer)

    def is_retitled(self, pair: _Comparison, group: _Group, other: _Group) -> bool:
        """Whether two groups are one dataset by the wording of a title from each."""
        return self._is_rewording(pair) and self._may_join(group, other)

    def is_succeeded(self, pair: _Comparison, group: _Group, other: _Group) -> bool:
        """Whether one group starts as the other ends, which makes up for a title that has changed much."""
        if pair.shared < 2 or pair.likeness < 0.25 or not _takes_over(group, other):
            return False
        swaps_codes = pair.only_one & pair.one.codes and pair.only_other & pair.other.codes
        return not swaps_codes and not (pair.are_sisters and self._name_different_things(pair))

    def is_filled_in(self, pair: _Comparison, group: _Group, other: _Group) -> bool:
        """Whether one group holds just releases that the other has missed, which makes up for a looser title."""
        if pair.likeness < 1 / 3 or self._name_different_things(pair):
            return False
        is_coded = pair.only_one & pair.one.codes or pair.only_other & pair.other.codes
        return not is_coded and (_fills_gaps(group, other) or _fills_gaps(other, group))

    def _is_rewording(self, pair: _Comparison) -> bool:
        """Whether the titles alone allow that these are one dataset."""
        if self._name_different_things(pair):
            return False
        if not (pair.one.periods or pair.other.periods):
            return self._is_undated_edition(pair)
        if pair.share_a_name or not (pair.swaps_words or pair.adds_words):
            return True
        if pair.swaps_words:
            fewer = min(len(pair.only_one), len(pair.only_other))
            is_alike = pair.shared >= max(3, 2 * fewer) and pair.likeness >= 0.4
            return is_alike and not pair.are_sisters and bool(pair.one.periods and pair.other.periods)
        return self._says_more_fully(pair)

    def _is_undated_edition(self, pair: _Comparison) -> bool:
        """Whether one of two undated titles is the other's next edition. A companion is uploaded on the same day."""
        added = pair.only_one | pair.only_other
        narrows = added & (pair.longer.codes | self._names_in(pair.longer) | self._contrasts)
        is_alike = not pair.swaps_words and not narrows and pair.likeness >= 0.8
        return is_alike and not pair.one.upload_days & pair.other.upload_days

    def _says_more_fully(self, pair: _Comparison) -> bool:
        """Whether a title that adds words to another says the same thing more fully."""
        longer, shorter = pair.longer, pair.shorter
        added = pair.only_one | pair.only_other
        # What an undated title adds makes it a companion, such as a legend. A number or a place narrows the subject.
        narrows = any(word[0].isdigit() for word in added) or added & self._names_in(longer)
        if pair.shared < 4 and added & _acronyms(longer.packages[0].title):
            return False
        if narrows or not longer.periods or self._is_vague(shorter, longer):
            return False
        if not shorter.periods:
            return pair.likeness > 0.6
        return pair.likeness > 0.5 or (pair.shared >= 3 and pair.likeness >= 0.4)

    def _names_in(self, series: _Series) -> Subject:
        return series.proper_names - self._common_words

    def _name_different_things(self, pair: _Comparison) -> bool:
        """Whether one title has a telling word in place of the other's, as Bulgaria for Ungaria."""
        if not pair.swaps_words:
            return False
        telling = self._contrasts | self._names_in(pair.one) | self._names_in(pair.other)
        swaps_codes = pair.only_one & pair.one.codes and pair.only_other & pair.other.codes
        return bool(swaps_codes or (pair.only_one | pair.only_other) & telling)

    def _is_vague(self, shorter: _Series, longer: _Series) -> bool:
        """Whether the shorter title could as well be short for a sister of the longer."""
        pairs = (_compare(longer, other) for other in self._longer.get(shorter, []))
        return any(pair.swaps_words and pair.are_concurrent for pair in pairs)

    def _may_join(self, group: _Group, other: _Group) -> bool:
        """Whether two groups take turns in time, and are not two datasets that a short title lies between."""
        for main, other_main in product(_largest(group), _largest(other)):
            pair = _compare(main, other_main)
            if pair.are_sisters or self._name_different_things(pair):
                return False
        for main, series in [*product(_largest(group), other), *product(_largest(other), group)]:
            overlap = any(one.holds(part) or part.holds(one) for one, part in product(main.periods, series.periods))
            if overlap and _compare(main, series).are_sisters:
                return False
        return not _are_concurrent(group, other)


def _largest(group: Sequence[_Series]) -> list[_Series]:
    most = max(len(series.packages) for series in group)
    return [series for series in group if len(series.packages) == most]


def _periods_of(group: Sequence[_Series]) -> list[Period]:
    return sorted({period for series in group for period in series.periods}, key=lambda period: period.last)


def _fills_gaps(strays: _Group, run: _Group) -> bool:
    """Whether each of a few releases falls inside a longer run, where the run's usual step leaves one missing."""
    ends, stray_ends = ([period.last for period in _periods_of(group)] for group in (run, strays))
    if not stray_ends or len(ends) < max(3, len(stray_ends) + 1) or _are_concurrent(strays, run):
        return False
    step = median_low(later - earlier for earlier, later in pairwise(ends))
    return all(ends[0] < end < ends[-1] and min(abs(end - own) for own in ends) > 0.6 * step for end in stray_ends)


def _takes_over(*groups: _Group) -> bool:
    """Whether one run of releases starts where the other ends, with periods of the same length."""
    runs = [_periods_of(group) for group in groups]
    if min(map(len, runs)) < 3:
        return False
    earlier, later = sorted(runs, key=lambda run: run[-1].last)
    step = (earlier[-1].last - earlier[-2].last).days
    gap = (later[0].last - earlier[-1].last).days
    return 0 < gap <= 2 * step + 3 and earlier[-1].days // 28 == later[0].days // 28


def _are_concurrent(*groups: Sequence[_Series]) -> bool:
    """A retitled series fills the gaps of the old one. Two titles for the same periods are two datasets."""
    one, other = ({period for series in group for period in series.periods} for group in groups)
    # A programme's span, such as 2014-2020, is part of its name and dates no release.
    fewer, more = sorted(({period for period in periods if period.days < 800} for periods in (one, other)), key=len)
    if 5 * len(fewer & more) > len(fewer):
        return True
    # Monthly figures beside weekly ones.
    covered = sum(any(period.holds(part) or part.holds(period) for part in more) for period in fewer)
    return covered >= 4 and covered > 0.8 * len(fewer)
