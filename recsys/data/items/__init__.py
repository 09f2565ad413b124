"""What is known of the items: their columns and their vectors."""
