"""Ids, ragged lists, embeddings, tables and splits."""
