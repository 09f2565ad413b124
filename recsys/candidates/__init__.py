"""Where each user's candidates come from."""
