"""Where a worker's code runs: an order's own clone, and the check's clean checkout.

`places` says where they are, and `runner` starts every program that runs in one.
`workspace.Workspace` is an order's clone, and `check.run` gives a commit its verdict.
"""
