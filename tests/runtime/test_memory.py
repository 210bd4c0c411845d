from types import SimpleNamespace

import psutil
import pytest

from hybridmt.runtime import memory
from hybridmt.runtime.errors import UserError
from hybridmt.runtime.memory import fitting_threads, limited_memory, memory_budget, memory_room


@pytest.mark.parametrize("size", ["6G", "6g", "6 GB", "6GiB", "6144M", 6 << 30])
def test_sizes_as_users_write_them(size):
    with limited_memory(size):
        assert memory_budget() == 6 << 30
        assert 0 < memory_room() < 6 << 30


@pytest.mark.parametrize("size", ["6", "lots", "", "1,5G", "-2G", "100M"])
def test_an_unusable_size_is_refused(size):
    with pytest.raises(UserError, match="G"), limited_memory(size):
        pass


def test_an_enclosing_budget_holds_unless_another_is_given():
    with limited_memory("2G"):
        with limited_memory(None):
            assert memory_budget() == 2 << 30
        with limited_memory("3G"):
            assert memory_budget() == 3 << 30
        assert memory_budget() == 2 << 30


def test_the_default_respects_a_control_group(monkeypatch):
    monkeypatch.setattr(memory, "_control_group_limits", lambda: iter([1]))
    assert memory.free_memory() == 1
    assert memory_budget() == memory.SMALLEST_BUDGET


def machine(monkeypatch, *, total, free, held):
    """In GiB."""
    monkeypatch.setattr(memory, "_control_group_limits", lambda: iter(()))
    monkeypatch.setattr(
        psutil, "virtual_memory", lambda: SimpleNamespace(total=total << 30, available=free << 30)
    )
    monkeypatch.setattr(psutil.Process, "memory_info", lambda _: SimpleNamespace(rss=held << 30))


def test_a_process_that_holds_much_still_has_its_share_of_what_is_free(monkeypatch):
    machine(monkeypatch, total=32, free=8, held=20)
    with limited_memory(None):
        assert memory_room() == 6 << 30


def test_only_a_given_budget_or_the_whole_machine_is_reason_to_refuse(monkeypatch):
    machine(monkeypatch, total=8, free=1, held=0)

    def threads(size, each):
        with limited_memory(size), limited_memory(None):
            return fitting_threads(4, each=each << 30, shared=0, work="It")

    assert threads(None, 2) == 1
    for size, each, allowed in ((None, 9, "8 GiB"), ("2G", 2, "2 GiB")):
        with pytest.raises(UserError, match=f"may use {allowed}"):
            threads(size, each)
