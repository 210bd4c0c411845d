"""Cube-pruning search and n-best lists.

`smt.engine` calls `options` for what each span may become, and then `decode`. For each sentence, that runs
`cube_pruning`, which builds a `graph`, and `nbest`, which reads the best translations off it.
"""
