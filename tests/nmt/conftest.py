import pytest
import torch

from hybridmt.nmt import devices


@pytest.fixture(autouse=True)
def exact_and_quick(monkeypatch):
    """float32, so that references agree closely; one thread, since these networks are tiny."""
    monkeypatch.setattr(devices, "has_fast_bfloat16", lambda device: False)
    torch.set_num_threads(1)
