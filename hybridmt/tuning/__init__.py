"""PRO and MBR, over any engine's n-best lists."""
