"""The first release's path of `crib_env.game_records`."""

from crib_env.game_records import GameRecord, read_record, read_records

__all__ = ["GameRecord", "read_record", "read_records"]
