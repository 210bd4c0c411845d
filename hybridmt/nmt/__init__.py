"""Neural translation in torch: subwords, models, training, search and export."""
