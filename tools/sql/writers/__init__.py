"""What writes a query's result to a file, in the query's process. Each writer is a module with a `write`."""

import re

NUMERIC = re.compile(r"u?(tiny|small|big|huge)int|u?integer|float|double|decimal")  # the ids of DuckDB's types
