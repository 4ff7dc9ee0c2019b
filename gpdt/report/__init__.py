"""How well a tree predicts, and one page that shows it all."""
