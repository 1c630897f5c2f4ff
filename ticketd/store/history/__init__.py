"""An order's committed versions, their sum and its highest number."""
