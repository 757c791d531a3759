def split_front_matter(source):
    """Return the "key: value" fields between two --- lines at the top, and the rest of the page."""
    lines = source.splitlines()
    if not lines or lines[0] != "---" or "---" not in lines[1:]:
        return {}, source
    end = lines.index("---", 1)
    fields = {}
    for line in lines[1:end]:
        if line.strip():
            key, value = line.split(":", 1)
            fields[key.strip()] = value.strip()
    return fields, "\n".join(lines[end + 1 :])
