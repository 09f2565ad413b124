"""Tables too large for memory, cut into parts that each hold all the rows of some users."""
