"""Files, folders, manifests and streams, as upright RGB arrays."""
