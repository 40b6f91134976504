"""From a table to clean signals: its columns, its clock and its faulty rows."""
