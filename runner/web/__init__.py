"""The local page: parse a request, call one use case, answer."""
