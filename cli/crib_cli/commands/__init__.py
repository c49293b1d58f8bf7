"""The commands, one in each file. Each parses arguments, calls the library and prints."""
