"""Freshet finds new files and lands them in a Delta Lake table, exactly once."""
