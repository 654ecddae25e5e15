"""Records what happens to generators between draws."""
