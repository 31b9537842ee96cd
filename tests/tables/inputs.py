AB = "source,target\na,b\n"


def list_edges(graph):
    source, target, weight = graph.edges()
    return sorted(zip(graph.ids[source], graph.ids[target], weight.tolist(), strict=True))


def make_column_tables(cells, delimiter=","):
    """Returns an edge table, and a node table whose column `x` holds `cells`."""
    rows = [f'n{row}{delimiter}"{cell}"\n' for row, cell in enumerate(cells)]
    return "source,target\nn0,n1\n", f"id{delimiter}x\n" + "".join(rows)
