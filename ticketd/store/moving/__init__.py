"""Moving the orders between homes: the code's branch, their own, and a remote."""
