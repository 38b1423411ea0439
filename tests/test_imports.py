import ast
from graphlib import TopologicalSorter

from fixtures import ROOT

LAYERS = ["rsic_core", "rsic_lab", "rsic_app", "rsic_cli"]
FILES = {
    ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__"): path
    for path in ROOT.glob("rsic_*/**/*.py")
}


def imports(module):
    """Wherever they stand: at the top, inside a function, or for types alone."""
    for node in ast.walk(ast.parse(FILES[module].read_bytes())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            inner = (f"{node.module}.{alias.name}" for alias in node.names)
            yield from (name if name in FILES else node.module for name in inner)


def test_no_module_needs_itself():
    order = list(TopologicalSorter({module: set(imports(module)) for module in FILES}).static_order())
    assert order.index("rsic_core.scene") < order.index("rsic_core.captioner")


def test_layers_import_only_those_below_and_only_the_app_imports_gradio():
    assert {module.partition(".")[0] for module in FILES} == set(LAYERS)
    for module in FILES:
        own, needed = module.partition(".")[0], {name.partition(".")[0] for name in imports(module)}
        assert not needed & set(LAYERS[LAYERS.index(own) + 1 :]), module
        assert own == "rsic_app" or "gradio" not in needed, module


def test_the_core_stays_compact():
    assert sum(len(path.read_text().splitlines()) for path in ROOT.glob("rsic_core/**/*.py")) < 3200
