import ast
from collections import defaultdict
from graphlib import TopologicalSorter

from fixtures import ROOT


def imports(node):
    """Those that run, at the top or inside a function."""
    if isinstance(node, ast.ImportFrom):
        yield node.module
    elif isinstance(node, ast.Import):
        yield from (alias.name for alias in node.names)
    elif not (isinstance(node, ast.If) and getattr(node.test, "id", "") == "TYPE_CHECKING"):
        for child in ast.iter_child_nodes(node):
            yield from imports(child)


def layer(module):
    package, *inside = module.split(".")
    return f"{package}.{inside[0]}" if package == "rsic_core" and inside else package


def test_imports_run_one_way():
    needs = defaultdict(set)
    for path in ROOT.glob("rsic_*/**/*.py"):
        own = layer(".".join(path.relative_to(ROOT).with_suffix("").parts))
        needs[own] |= set(map(layer, imports(ast.parse(path.read_bytes())))) - {own}
    order = list(TopologicalSorter(needs).static_order())  # raises on a cycle
    assert order.index("rsic_core.models") < order.index("rsic_core.captioner") < order.index("rsic_app")
    core = set().union(*(needed for name, needed in needs.items() if name.startswith("rsic_core")))
    assert not core & {"gradio", "rsic_app", "rsic_cli"}
