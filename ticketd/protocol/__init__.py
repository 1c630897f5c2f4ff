"""The protocol as pure functions: no files, no clock, no environment.

Start with `model`, then `reading/` and `moves/`. The modules beside them hold the words
and types that every part shares.

The tables, each printed in `spec/`:
    moves/                  an order and a move give records, or a refusal
    notices/notifications   who is due to be told what
    identity                whether two versions of a record are the same
    runs/scheduling         what the supervisor does next with an order
"""
