import graphlib

import pytest

grimp = pytest.importorskip("grimp")


@pytest.mark.parametrize("package", ["pidlab.compiled", "pidlab.controllers"])
def test_no_modules_import_each_other_even_inside_functions(package):
    graph = grimp.build_graph("pidlab", exclude_type_checking_imports=True, cache_dir=None)
    modules = {package, *graph.find_descendants(package)}
    imports = {module: graph.find_modules_directly_imported_by(module) for module in modules}
    graphlib.TopologicalSorter(imports).prepare()
