"""Item embeddings from text: tokenising, word vectors, and SIF and uSIF pooling."""
