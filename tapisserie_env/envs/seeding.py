"""One game's `np_random`, and how the deal and the dice follow from it."""

import numpy as np
from gymnasium.utils import seeding

from tapisserie_env.utils.arguments import MAX_SEED


class Chance:
    """The generator draws seats and opponents. The dice have a stream that it starts."""

    def __init__(self) -> None:
        self.generator: np.random.Generator | None = None
        self.seed: int | None = None
        self._as_left: tuple[np.random.Generator, object] | None = None

    def begin_game(self, seed: int | None) -> tuple[np.random.Generator, int | None]:
        """The generator, and a new seed for the dice unless their stream should go on."""
        if seed is not None or self.generator is None:
            self.generator, self.seed = seeding.np_random(seed)
            return self.generator, _dice_seed(self.seed)
        generator = self.generator
        if self._as_left == (generator, _state(generator)):
            return generator, None
        # The caller has replaced the generator or moved it. A fresh one is as good as its seed.
        entropy = getattr(generator.bit_generator.seed_seq, "entropy", None)
        if isinstance(entropy, int) and _state(np.random.default_rng(entropy)) == _state(generator):
            return generator, _dice_seed(entropy)
        return generator, int(generator.integers(MAX_SEED, dtype=np.uint64))

    def leave(self, generator: np.random.Generator) -> None:
        """Note where our own draws have left the generator."""
        self._as_left = generator, _state(generator)


def _state(generator: np.random.Generator) -> object:
    bits = generator.bit_generator  # other kinds hold arrays, which == cannot compare
    return bits.state if type(bits) is np.random.PCG64 else str(bits.state)


def _dice_seed(seed: int) -> int:
    """Gymnasium's own seeds have 128 bits, and those of the dice have 64."""
    if seed <= MAX_SEED:
        return seed
    return int(np.random.SeedSequence(seed).generate_state(1, np.uint64)[0])
