"""PRO, expected BLEU and MBR, over any engine's n-best lists."""
