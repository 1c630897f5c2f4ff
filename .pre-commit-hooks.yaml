- id: ticketd
  name: ticketd
  description: Stops a commit that breaks the protocol of a work order.
  entry: ticketd hooks run pre-commit
  language: python
  stages: [pre-commit, pre-merge-commit]
  # pre-commit lists no deleted file, and deleting an order's questions is an error.
  always_run: true
  pass_filenames: false
  minimum_pre_commit_version: "3.2.0"
- id: ticketd-lint
  name: ticketd lint
  description: Checks whole orders, old faults included. For `pre-commit run --all-files`.
  entry: ticketd lint
  language: python
  files: (^|/)(_ct-)?workorders/([A-Z]{2,4}-)?T[0-9][^/]*\.md$
  require_serial: true
