"""Questions about users, groups of vectors and embedding spaces."""
