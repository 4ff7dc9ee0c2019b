"""From the user's table to the finite, scaled arrays that every learner sees."""
