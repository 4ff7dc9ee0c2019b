"""From a user's file to a DataFrame: bytes, a grid of cells, named columns, then their types."""
