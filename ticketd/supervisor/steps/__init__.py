"""What the supervisor does with an order, a file for each kind of step."""
