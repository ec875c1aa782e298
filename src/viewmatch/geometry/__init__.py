"""Transforms, robust fitting, cameras, poses, and meshes with their rendering."""
