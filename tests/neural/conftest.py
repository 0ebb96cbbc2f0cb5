from trimetric.runtime.loading import has_neural_extra

collect_ignore_glob = [] if has_neural_extra() else ["test_*.py"]
