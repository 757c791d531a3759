"""One attempt: context, the loop, the gate and the tools."""
