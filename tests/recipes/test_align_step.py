from hybridmt.align.aligner import ACCURATE
from hybridmt.align.links import format_links
from hybridmt.recipes.align import align_step
from hybridmt.runtime.steps import StepCache
from hybridmt.text.ragged import Ragged
from hybridmt.text.vocabulary import Vocabulary


def test_the_step_reruns_for_other_text_spellings_or_settings_but_not_threads():
    cache, german, english = StepCache(), Vocabulary(["ein", "Haus"]), Vocabulary(["a", "house"])
    text = Ragged.from_rows([german.encode(["ein", "Haus"])])
    first = align_step(cache, text, text, german, english, 1)
    again = align_step(cache, text, text, german, english, 2)
    align_step(cache, text, Ragged(text.values[::-1].copy(), text.offsets), german, english, 1)
    align_step(cache, text, text, german, german, 1)
    align_step(cache, text, text, german, english, 1, ACCURATE)
    assert [step.cached for step in cache.history] == [False, True, False, False, False]
    assert list(format_links(first)) == list(format_links(again)) == ["0-0 1-1"]
