from collections import Counter

from scripts.build_debian import build, draw_split


def stanza(name, section, description, relations=""):
    return (
        f"Package: {name}\nMaintainer: Zed Mixer <z@example.org>\nSection: {section}\n"
        f"{relations}Description: {description}\nTag: a,\n b\n\n"
    )


def test_applications_and_their_relations_become_the_graph():
    relations = "Depends: libx (>= 1:2.0) | liby:any, virtual\nSuggests: game, player\nBreaks: libz\n"
    index = (
        stanza("player", "sound", "", relations)
        + stanza("game", "games", "")
        + "".join(stanza(name, "libs", "") for name in ("libx", "liby", "libz"))
    )
    nodes, edges = build(index, set())
    assert nodes[["id", "section"]].values.tolist() == [
        ["game", "games"], ["libx", ""], ["liby", ""], ["player", "sound"],
    ]  # fmt: skip
    assert edges.values.tolist() == [["player", "game"], ["player", "libx"], ["player", "liby"]]
    assert ((nodes["split"] == "") == (nodes["section"] == "")).all()


def test_keywords_leave_out_names_and_rare_words():
    description = "Audio MIDI player by Quuxley, Baker, Mixer and zed"
    index = "".join(stanza(f"p{n}", "sound", f"{description} rare{n}") for n in range(5))
    nodes, _ = build(index, {"audio", "player", "baker", "Baker", "mixer"})
    assert set(nodes["keywords"]) == {"and audio by midi player"}


def test_split_depends_on_the_seed_and_not_on_the_order():
    names = [f"p{n}" for n in range(100)]
    split = draw_split(names, 0)
    assert Counter(split.values()) == {"train": 20, "validation": 20, "test": 60}
    assert split == draw_split(names[::-1], 0) != draw_split(names, 1)
