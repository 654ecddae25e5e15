"""What the front end tells the probe as it starts."""

from typing import NamedTuple


class Settings(NamedTuple):
    script_path: str
    source_file: str
    events_file: str
    bytes_folder: str
    channel: str
    budget_bytes: int
    segment_bytes: int
    first_repeats: int
    stand_in: bool
