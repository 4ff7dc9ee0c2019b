"""The generational loop, for any form of population: its state, seeds, islands and checkpoints."""
