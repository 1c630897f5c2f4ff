"""What a worker's code may read, write and reach.

`bounds` describes it, as a pure function of what `survey` and `tools` find on this
machine. The drivers turn that into each host's settings, and `sandbox` into
bubblewrap's.
"""
