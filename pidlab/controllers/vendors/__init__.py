"""What to type into each make of controller."""
