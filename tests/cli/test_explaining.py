from xml.etree import ElementTree

import pytest
from typer.testing import CliRunner

import tfgnn_zoo as zoo
from tfgnn_zoo.cli import app


def test_neighbours_are_listed_and_drawn_under_their_own_ids(tmp_path):
    edges, nodes, drawing = tmp_path / "edges.csv", tmp_path / "nodes.csv", tmp_path / "why.svg"
    edges.write_text("source,target\n007,[bold]b\n007,$c$\n007,\x1b[2Jd\n$c$,e\n")
    nodes.write_text("id,size,kind\n007,1.5,x\n[bold]b,2.5,y\n$c$,-3.5,x\n\x1b[2Jd,0.1,y\ne,9.5,x\n")
    graph = zoo.read_tables(edges, nodes, label="kind")
    model = zoo.NodeClassifier(zoo.encoders.GAT([4], heads=2), 2, class_names=graph.class_names)
    model.adapt(graph)
    model.save_to_preset(tmp_path / "model")

    def explain(*options):
        arguments = ["explain", tmp_path / "model", "--edges", edges, "--nodes", nodes, *options]
        return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False).stdout

    printed = explain("--node", "007", "--of", "y", "--output", drawing)
    assert printed.startswith(f"Node 007: y, with a probability of {model.predict(graph)[0, 1]:.1%}.")
    drawn = {text.text for text in ElementTree.parse(drawing).findall(".//{*}text")}
    rows = [line.split() for line in printed.splitlines()]
    found = zoo.report.explain(model, graph, "007", output="y")
    for name, effect, prediction in found.neighbors.itertuples():
        name = name.replace("\x1b", "\ufffd")
        listed, attention = (row for row in rows if row[:1] == [name])
        assert listed[1] == prediction and float(listed[2]) == pytest.approx(100 * effect, rel=0.01)
        assert len(attention) == 3 and name in drawn
    assert len(found.neighbors) == 3 and "not tried" not in printed
    assert "The other 2 links were not tried" in explain("--node", "007", "--limit", 1)
    with pytest.raises(ValueError, match="suffix"):
        explain("--node", "007", "--output", edges)
