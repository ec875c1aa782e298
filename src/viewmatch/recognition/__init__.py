"""The recognition methods: propose hypotheses, verify them, decide, and estimate poses."""
