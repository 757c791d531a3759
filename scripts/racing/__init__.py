"""runner, its peers and two plain loops on the same tasks, model, server and time cap."""
