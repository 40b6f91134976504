"""Read and write tables, whatever their columns mean: the part that logs and fleets share.

`reading.open_file` turns a file into a `text.TextFile` or a `workbook.Workbook`, which give its
cells. `cells` reads the numbers in them, and `writing.write_table` saves a table.
"""
