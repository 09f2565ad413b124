"""How well a language model's sampled answers agree."""
