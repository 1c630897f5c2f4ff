"""What the user does with results: review, land or cancel them."""
