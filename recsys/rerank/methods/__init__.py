"""The re-ranking methods."""
