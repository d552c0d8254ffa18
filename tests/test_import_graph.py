"""Import-linter checks the order of packages; this checks single modules."""

from graphlib import TopologicalSorter

import grimp


def test_import_graph_including_deferred_imports_has_no_cycle():
    graph = grimp.build_graph("faceage_gui", cache_dir=None)
    dependencies = {module: graph.find_modules_directly_imported_by(module) for module in graph.modules}
    # Raises `CycleError`, which names the modules.
    assert len(list(TopologicalSorter(dependencies).static_order())) == len(graph.modules)
