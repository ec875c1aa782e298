"""Basic image operations: resizing, blurring, pooling and resampling."""
