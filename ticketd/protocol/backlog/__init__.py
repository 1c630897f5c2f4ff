"""From a plan, task files, a forge's issues or a worker's proposals to new orders."""
