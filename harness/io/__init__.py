"""Reading a table, in one pass: a source gives cells, the layout finds the table among them,
and each column gets its kind. `table.py` takes these steps in turn, and none calls another.
"""
