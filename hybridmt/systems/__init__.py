"""Systems: folders that turn raw text into raw text.

A phrase-based system's `translate` passes through its base classes, each of which adds one thing:

    base.BaseSystem.translate                    checks the lines, and holds to the glossary
    segmenting.SegmentingSystem.translate_lines  lines to segments and back: `protecting`, then `text_wrapper`
    phrase_based.PhraseBasedSystem.search        asks the engine, and `choose` then applies MBR
    smt.SmtSystem                                loads the model for `hybridmt.smt.engine.NativeEngine`
"""
