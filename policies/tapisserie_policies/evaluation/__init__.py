"""The parts that the arena, comparisons, protocols and ratings share."""
