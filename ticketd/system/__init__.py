"""What differs between Linux, macOS and Windows. It knows nothing of orders."""

# Marks, in a process's environment, the guarded run that it belongs to.
RUN_VARIABLE = "TICKETD_RUN"
# Its value for the daemon and the like, which go on when the run that began them ends.
NO_RUN = "none"
