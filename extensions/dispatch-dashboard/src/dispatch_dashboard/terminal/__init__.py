"""`dispatch attach` on a terminal that a page shows."""
