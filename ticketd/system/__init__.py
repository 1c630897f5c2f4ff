"""What differs between Linux, macOS and Windows. It knows nothing of orders."""
