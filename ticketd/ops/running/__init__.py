"""Starting agents and looking after their processes."""
