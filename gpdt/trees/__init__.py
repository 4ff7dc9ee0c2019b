"""The one tree that every learner returns, and what is done to it whoever learnt it."""
