"""The parts of a static site generator that read Markdown pages."""
