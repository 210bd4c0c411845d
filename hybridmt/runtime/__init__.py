"""Step cache, workers, progress, errors and compiled kernels."""
