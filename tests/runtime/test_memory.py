import pytest

from hybridmt.runtime import memory
from hybridmt.runtime.errors import UserError
from hybridmt.runtime.memory import limited_memory, memory_budget, memory_room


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
