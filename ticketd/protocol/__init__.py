"""The protocol as pure functions: no files, no clock, no environment.

Start with `model`, then `read` and `transitions`.

The four tables, each printed in `spec/`:
    transitions     an order and a move give records, or a refusal
    notifications   who is due to be told what
    identity        whether two versions of a record are the same
    scheduling      what the supervisor does next with an order

Words and types:
    model, statuses, names, vocabulary, limits, config, situation, text

From bytes to an order, in `read`:
    document, header, blocks, plain_blocks    the frontmatter, blocks and sections
    metadata, dependencies                    what an order says of itself
    fields, options, answers, choices         a question and the lines that name it
    order_records, quotes, placeholders       the other records, and what is none
    effective                                 a question's records, added up

From a move to bytes, in `plan` and then `edit`:
    inputs, interview_inputs                  what an agent sends
    decisions, deadlines, policy              what the moves check
    messages, reports, interview, new_order   more moves
    chain, chain_steps, chain_moves           split chains
    render, splicer                           records as lines, and lines put in place

The working file against what is committed, in `union`:
    version, spelling, losses, lineage, damage, narrowing

What the table of notifications uses:
    subjects, sent_keys

The supervisor:
    supervision, supervision_moves, consent   its records
    tower_calls, sources                      the unattended Tower
    accounting, timeline                      where a worker is, and where time went

For the doors:
    views, brief, offers, phone_cards, phone_replies, tool_names

Control Tower's own files and its reading of an order:
    entries, decision_log, decision_archive, tower_state, outline, linecheck
"""
