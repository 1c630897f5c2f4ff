// For a command line that names node itself, in place of $BAT_HELPER_NODE.
import { spawnSync } from "node:child_process";
import { fileURLToPath } from "node:url";

const launch = fileURLToPath(new URL("launch", import.meta.url));
process.exit(spawnSync(launch, process.argv.slice(1), { stdio: "inherit" }).status ?? 1);
