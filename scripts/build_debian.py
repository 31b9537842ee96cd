"""Builds the `debian` dataset from Debian's package index. The same input gives the same tables.

apt-get update && apt-get install wamerican
apt-cache dumpavail | python scripts/build_debian.py
"""

import argparse
import hashlib
import re
import sys
from collections import Counter, defaultdict
from collections.abc import Iterable
from email.parser import HeaderParser
from pathlib import Path

import pandas as pd

from tfgnn_zoo.files import bundled, staged

SECTIONS = frozenset({
    "admin", "database", "editors", "electronics", "fonts", "games", "gnome", "graphics", "hamradio",
    "kde", "mail", "math", "net", "science", "sound", "text", "utils", "vcs", "video", "web", "x11",
})  # fmt: skip
# Written like people's names, but known to be software.
SOFTWARE = frozenset({
    "apache", "emacs", "firefox", "gnome", "gnu", "java", "latex", "linux", "lua", "perl", "python", "qt",
    "tcl", "tex", "thunderbird", "unicode", "unix", "vim", "xfce",
})  # fmt: skip
RELATIONS = ("Depends", "Recommends", "Suggests")
WORD = re.compile(r"[^\W_]+")
MIN_SOURCES = 5

Package = dict[str, str]


def parse_index(text: str) -> dict[str, Package]:
    """Returns each package's fields, by name."""
    stanzas = (dict(HeaderParser().parsestr(stanza)) for stanza in text.split("\n\n") if stanza.strip())
    return {fields["Package"]: fields for fields in stanzas}


def related(package: Package) -> set[str]:
    """Returns every package named in a relation, alternatives included, without versions."""
    listed = ",".join(package.get(relation, "") for relation in RELATIONS)
    return set(re.findall(r"(?:^|[,|])\s*([a-z0-9][a-z0-9+.-]+)", listed)) - {package["Package"]}


def written_words(package: Package) -> list[str]:
    return WORD.findall(package.get("Description", "").partition("\n")[0])


def vocabulary(packages: Iterable[Package], dictionary: set[str], people: set[str]) -> set[str]:
    """Returns the common words of the descriptions, leaving out any that could be a person's name.

    A name is written with a capital, so a word that is mostly written so must be an ordinary English
    word. One that is also a proper noun, or part of a maintainer's name, must be both ordinary and
    mostly written without the capital.
    """
    sources: dict[str, set[str]] = defaultdict(set)
    capitals: Counter[str] = Counter()
    for package in packages:
        for position, word in enumerate(written_words(package)):
            sources[word.lower()].add(package.get("Source", package["Package"]).split()[0])
            if position or not word.istitle():  # The first word may have a capital whatever it is.
                capitals[word.lower()] += 1 if word.istitle() and word.isalpha() else -1

    def is_safe(word: str) -> bool:
        if word in SOFTWARE:
            return True
        ordinary, uncapitalised = word in dictionary, capitals[word] < 0
        if word in people or word.title() in dictionary:
            return ordinary and uncapitalised
        return ordinary or uncapitalised

    common = (word for word, users in sources.items() if len(users) >= MIN_SOURCES)
    return {word for word in common if re.fullmatch(r"(?=.*[a-z])[a-z0-9]{2,}", word) and is_safe(word)}


def maintainer_names(packages: Iterable[Package]) -> set[str]:
    """Returns the words in the names of maintainers who are people, not teams."""
    names = {package.get("Maintainer", "").lower() for package in packages}
    teams = re.compile(r"debian |team|maintainers|group|packag|lists\.|tracker\.")
    return {word for name in names if not teams.search(name) for word in WORD.findall(name.split("<")[0])}


def draw_split(names: Iterable[str], seed: int) -> dict[str, str]:
    """Puts 20% in train, 20% in validation and 60% in test, by a hash that no library version changes."""
    shuffled = sorted(names, key=lambda name: hashlib.sha256(f"{seed}:{name}".encode()).digest())
    fifths = ("train", "validation", "test", "test", "test")
    return {name: fifths[5 * rank // len(shuffled)] for rank, name in enumerate(shuffled)}


def build(index: str, dictionary: set[str], seed: int = 0) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Returns the node table and the edge table."""
    packages = parse_index(index)
    sections = {name: fields["Section"] for name, fields in packages.items() if fields["Section"] in SECTIONS}
    edges = sorted((name, other) for name in sections for other in related(packages[name]) & packages.keys())
    members = {name: packages[name] for name in sorted({other for _, other in edges} | set(sections))}
    words = vocabulary(members.values(), dictionary, maintainer_names(packages.values()))
    split = draw_split(sections, seed)
    nodes = []
    for name, package in members.items():
        keywords = sorted({word.lower() for word in written_words(package)} & words)
        nodes.append((name, " ".join(keywords), sections.get(name, ""), split.get(name, "")))
    return (
        pd.DataFrame(nodes, columns=["id", "keywords", "section", "split"]),
        pd.DataFrame(edges, columns=["source", "target"]),
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--dictionary", type=Path, default=Path("/usr/share/dict/american-english"))
    parser.add_argument("--output", type=Path, default=bundled("datasets") / "debian")
    arguments = parser.parse_args()
    dictionary = set(arguments.dictionary.read_text(encoding="utf-8").split())
    nodes, edges = build(sys.stdin.buffer.read().decode(), dictionary)
    if edges.empty:
        parser.error("standard input holds no related packages. Pipe `apt-cache dumpavail` into it.")
    for name, table in (("nodes", nodes), ("edges", edges)):
        with staged(arguments.output / f"{name}.csv.gz") as draft:
            table.to_csv(draft, index=False, lineterminator="\n", compression={"method": "gzip", "mtime": 0})
        print(f"{name}: {len(table):,} rows")


if __name__ == "__main__":
    main()
