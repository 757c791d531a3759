"""Which checks a project has, how long they may run, and what their output says."""
