"""The service's limits. Those on data sets are in `data.limits`."""

BODY_BYTES = 2**20
"""Of a spec, or any other request that carries no data."""
ROWS_BODY_BYTES = 64 * 2**20
"""Of rows sent as JSON for prediction."""
ROW_CHARACTERS = 8 * 2**20
"""Of each of those rows."""
SPEC_DEPTH = 20
SPEC_VALUES = 20_000
"""In a spec, with its YAML aliases written out."""
TRIALS = 100_000
GRID_POINTS = 100_000
ACTIVE_EXPERIMENTS = 1000
"""Queued, running or paused."""
PAGE = 10_000
LOG_CHARACTERS = 64 * 2**10
"""Kept from the end of each trial's output."""
WARM_START_TRIALS = 300
QUESTIONS = 200
"""Asked for at once."""
LABELS = 2000
"""Given to one experiment."""
LABEL_FILE_BYTES = 16 * 2**20
LABEL_FILE_ROWS = 100_000
UPLOAD_PARTS = 5000
UPLOAD_TEXT_BYTES = 8 * 2**10
"""Of each field of an upload that is not a file."""
SCRIPT_BYTES = 64 * 2**20
"""Of a script's files, unpacked."""
SCRIPT_FILES = 5000
SCRIPT_OUTPUT_BYTES = 2**30
"""Of the files that one trial of a script writes. Past it they are not kept."""
