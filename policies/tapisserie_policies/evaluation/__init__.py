"""Measuring players: the arena, comparisons, ratings and protocols."""
