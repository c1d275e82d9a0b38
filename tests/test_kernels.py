import importlib
import sys

from itemsense import kernels

HEAD = "from itemsense.kernels import kernel\n"
INNER = HEAD + "@kernel\ndef inner(x):\n    return x + {}\n"
OUTER = HEAD + "from callee import inner\n@kernel\ndef outer(x):\n    return inner(x)\n"


def test_a_cached_kernel_is_compiled_again_when_one_that_it_calls_changes(tmp_path, monkeypatch):
    def run_afresh():
        importlib.invalidate_caches()
        outer = importlib.import_module("caller").outer
        answer = outer(1), bool(outer.stats.cache_hits)
        del sys.modules["caller"], sys.modules["callee"]
        kernels._fingerprint.cache_clear()
        return answer

    monkeypatch.syspath_prepend(tmp_path)
    (tmp_path / "caller.py").write_text(OUTER)
    (tmp_path / "callee.py").write_text(INNER.format(1))
    assert [run_afresh(), run_afresh()] == [(2, False), (2, True)]
    (tmp_path / "callee.py").write_text(INNER.format(100))
    assert run_afresh() == (101, False)
