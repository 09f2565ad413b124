"""Which setting to deliver: the verdict on the tuner's choice, and choosing another trial."""
