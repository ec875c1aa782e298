"""One reader for each format of mesh. Each gives `Part`s, and opens no file itself."""
