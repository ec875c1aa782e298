"""One reader for each format of mesh. Each gives `Polygons`, and opens no file itself."""
