"""Answers over time: following objects, and steadying labels and poses."""
