import graphlib
import typing

import grimp

import pidlab as pl


def test_no_modules_import_each_other_even_inside_functions():
    graph = grimp.build_graph("pidlab", exclude_type_checking_imports=True, cache_dir=None)
    imports = {module: graph.find_modules_directly_imported_by(module) for module in graph.modules}
    assert len(list(graphlib.TopologicalSorter(imports).static_order())) == len(imports)


def test_the_three_verbs_say_what_they_return():
    returned = [
        typing.get_type_hints(verb)["return"] for verb in (pl.tune, pl.analyze, pl.simulate)
    ]
    assert returned == [pl.Tuning, pl.Analysis, pl.Response | pl.Responses]
