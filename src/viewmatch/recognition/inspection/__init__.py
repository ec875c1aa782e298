"""Inspection: a part is laid on its good examples, and compared with them patch by patch."""
