"""import-linter holds the layers. This holds what it cannot: that no modules import one another."""

from graphlib import TopologicalSorter

import grimp


def test_there_is_no_import_cycle():
    graph = grimp.build_graph("git_debate", cache_dir=None)
    imports = {module: graph.find_modules_directly_imported_by(module) for module in graph.modules}
    assert len(list(TopologicalSorter(imports).static_order())) == len(graph.modules)
