import sys

collect_ignore_glob = []
if sys.platform != "win32":
    collect_ignore_glob.append("test_*.py")
