"""The learned gain: what a candidate is expected to add to NDCG."""
