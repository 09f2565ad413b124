"""An external sort by user, for tables that are larger than memory."""
