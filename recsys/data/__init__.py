"""Ids, ragged lists, embeddings, events, splits and statistics."""
