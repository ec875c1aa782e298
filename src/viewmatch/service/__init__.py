"""`viewmatch run`: cameras in, changes of state out. Each camera and each output has a thread of its own."""
