"""What the Tower and the user do: answer, revise and set preferences."""
