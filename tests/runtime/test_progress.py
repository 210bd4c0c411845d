from rich.console import Console

from hybridmt.runtime import progress as module


def test_a_bar_without_a_total_shows_the_count(monkeypatch):
    monkeypatch.setattr(module, "_bars_wanted", True)
    monkeypatch.setattr(module, "_bars", None)
    console = Console(width=100)
    with module.progress("Lines") as advance, console.capture() as shown:
        advance(1000)
        advance(234)
        console.print(module._bars.get_renderable())
    assert "1,234" in shown.get()
