"""Finds the checkout that holds the orders."""
