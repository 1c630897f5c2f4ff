"""What `helpers/launch` runs, with the script's path and then its arguments."""

import sys

from ticketd.agents.bat.commands import run

sys.exit(run(sys.argv[1:]))
