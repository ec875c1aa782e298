"""How well a view, laid on a picture, agrees with it."""
