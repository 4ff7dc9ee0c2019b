"""The constants of the compact search that were tuned, on the sets that docs/compact.md names."""

# Penalties. The best of many tries gains on noise what so many free parameters would;
LEAF_NOISE, COLUMN_NOISE, CATEGORY_NOISE, COEFFICIENT_NOISE = 18.0, 15.0, 1.0, 8.0
# and however many the rows, a part must save this share of the loss that a good tree is left with.
LEAF_SHARE, COLUMN_SHARE, CATEGORY_SHARE, COEFFICIENT_SHARE = 1e-4, 1.2e-3, 5e-5, 3e-4
TEACHER_NOISE = 0.01  # the least share of that noise which a teacher lets through
MISSING_IN_SUM = 2.0  # a sum that must say where missing values go counts as so many more columns

# Distillation
SYNTHETIC_ROWS = 12_000
SYNTHETIC_WORTH = 10_000  # in real rows, all together
CLEAR_OPTIMISM, DOUBTFUL_OPTIMISM = 0.2, 2.0  # of the pilot tree's training loss, as shares of its penalties
TEACHER_MARGIN = 5.0  # the free parameters that the teacher's own blending counts as

# Evolution
GENERATIONS, GENERATIONS_PER_ROOT = (
    (4, 24),
    0.3,
)  # the least and the most, and so many by the root of the rows
LINEAR_GENERATIONS = 0.5  # the share of those that a tree with linear leaves gets
REFIT, REGROW, MOVE = 0.0, 0.65, 0.35  # the odds of the mutations
CROSSOVER_PROBABILITY = 0.2
TOURNAMENT_SIZE = 2
GROWTH_VARIABLES = 0.7  # the share of the variables that a greedy split may choose from
OVERGROWTH = 2  # leaves past the budget, so that pruning has a choice
LIFT_PROBABILITY = 0.5  # that a new leaf also tries to take its rows from further up
GRADIENT_STEPS = 60

# Leaves and rounding
SHRINKAGE = 1.0  # the free parameters whose gain is taken off each step from a node to its child
TRUSTED_NOISE = 4.0  # the teacher moves no leaf further from its real rows than two standard errors
# What a rounder split may lose, in free parameters: some always, and more by the real rows' share squared.
ROUNDING_NOISE, ROUNDING_REAL_NOISE = 0.1, 1.5
PLAIN_DIGITS, PLAIN_FACTOR = 3, 6.0  # to keep a threshold to so many digits, so many times that
