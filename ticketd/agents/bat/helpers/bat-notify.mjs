// For a command line that names node itself, in place of $BAT_HELPER_NODE.
import { spawnSync } from "node:child_process";

const python = process.env.TICKETD_PYTHON ?? "python3";
const words = ["-P", "-m", "ticketd.agents.bat", ...process.argv.slice(1)];
process.exit(spawnSync(python, words, { stdio: "inherit", windowsHide: true }).status ?? 1);
