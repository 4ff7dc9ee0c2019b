"""Both papers' experiments. They use only gpdt's public names; `run_uci.py` is the way in."""
