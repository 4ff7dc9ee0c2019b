"""The constants of the compact search that were tuned, on the sets that docs/results.md names."""

# Penalties. The best of many tries gains on noise what so many free parameters would;
LEAF_NOISE, COLUMN_NOISE, CATEGORY_NOISE, COEFFICIENT_NOISE = 6.0, 16.0, 2.5, 8.0
MOST_CUTS = 30  # a number's thresholds are worth no more independent tries
# and however many the rows, a part must save this share of the loss that a good tree is left with.
LEAF_SHARE, COLUMN_SHARE, CATEGORY_SHARE, COEFFICIENT_SHARE = 1e-4, 1.2e-3, 5e-5, 3e-4
CONDITION_SHARE = 0.03  # of a leaf's penalty, which selection charges for each condition of each rule
TEACHER_NOISE = 0.008  # the least share of that noise which a teacher lets through
# What a leaf of a classifier must save, times this power of the share of the loss that is explained.
BLUR_NOISE, EXACTNESS_POWER = 12.0, 6
DISTINCT_NOISE = 0.5  # what a leaf must save on the real rows alone, whatever the teacher says
COLUMN_ACCURACY = 1e-3  # what a sum's further column must add to accuracy, if the real rows do not pay for it

# Distillation
SYNTHETIC_ROWS = 12_000
WORTH = 3000  # of all the synthetic rows together, in real ones, over the share of the loss explained
WEAK_INFLATION = 5.0  # under weak effects, a teacher fades out at so many times its sample's evidence
# The pilot tree's training loss flatters it by these shares of its penalties, for clear and doubtful parts.
CLEAR_OPTIMISM, DOUBTFUL_OPTIMISM = 0.15, 2.0
# The free parameters by which a teacher must beat the pilot tree, and a single leaf.
PILOT_MARGIN, LEAF_MARGIN = 5.0, 14.0

# Evolution
MOST_TRIES = 4  # greedy trees, the best of which is one individual of the first generation
MOST_GENERATIONS = 24
LINEAR_GENERATIONS = 2.0  # times as many with linear leaves, whose search settles later
# The rows from which a table gets all the tries and generations. A number repays them sooner than a class.
ENOUGH_ROWS, ENOUGH_CLASSIFIED_ROWS = 1500, 6400
LEAST_EFFORT = 0.25  # the share of the tries and generations that the smallest table gets
# The sample grows from SEARCH_ROWS to this, as the share of the loss that the pilot explains falls to 0.1.
MOST_SEARCH_ROWS, WEAK_EFFECTS = 49_152, (0.1, 0.25)
REFIT, REGROW, MOVE = 0.0, 0.4, 0.6  # the odds of the mutations
LINEAR_REGROW, LINEAR_MOVE = 0.2, 0.8  # those with linear leaves, which are slow to regrow
CROSSOVER_PROBABILITY = 0.2
TOURNAMENT_SIZE = 2
GROWTH_VARIABLES = 0.85  # the share of the variables that a greedy split may choose from
EXPLORING_PROBABILITY, EXPLORING_VARIABLES = 0.3, 0.4  # that a subtree's first split has only this share
ROTATION_PROBABILITY = 0.65  # that `move` rotates a split, and does not add one
ROTATION_ROWS = 8000  # real or synthetic; in fewer, what rotations gain is mostly noise
SUMS_PROBABILITY = 0.9  # that a subtree is grown with sums; one at its root can hide plain rules below
OVERGROWTH = 2  # leaves past the budget, so that pruning has a choice
LIFT_PROBABILITY = 0.5  # that a new leaf also tries to take its rows from further up
GRADIENT_STEPS = 30  # few, since a tree's descendants are refined again
PILOT_GRADIENT_STEPS, LAST_GRADIENT_STEPS = 60, 300
REFINEMENTS = 3
REFINABLE = 0.02  # a child that costs this share more than its parent is not refined
WORTHWHILE = 0.005  # refinement is repeated while it saves this share of the cost
LAST_SWEEPS = 6

# Leaves and rounding
SHRINKAGE = 2.0  # the free parameters whose gain is taken off each step from a node to its child
TRUSTED_NOISE = 6.25  # the teacher moves no leaf further from its real rows than 2.5 standard errors
# What a rounder split may lose, in free parameters: some always, and more by the real rows' share squared.
ROUNDING_NOISE, ROUNDING_REAL_NOISE = 0.1, 1.5
PLAIN_DIGITS, PLAIN_FACTOR = 3, 6.0  # to keep a threshold to so many digits, so many times that
