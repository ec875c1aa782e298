"""Inspection: a part is aligned with its good examples, and compared with them patch by patch."""
