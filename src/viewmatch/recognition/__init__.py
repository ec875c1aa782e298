"""The methods: shortlist, align, decide; pose; locate; filtering over time."""
