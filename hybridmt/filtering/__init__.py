"""Telling translations from noise: quick rules, measures of a pair, and the judge that weighs them."""
