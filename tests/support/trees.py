"""Looking at folders and shadow trees in tests."""

import os
from pathlib import Path

ODD_FILES = {
    **dict.fromkeys(
        ["sp ace", 'quo"te', "back\\slash", "new\nline", "tab\there", "-dash", ":(top)x", "*", "é/雪"], b"x\n"
    ),
    os.fsdecode(b"latin\xe9"): b"x\n",
    "binary": bytes(range(256)),
    "empty": b"",
}


def on_disk(folder, skip=(".git",)) -> dict:
    """Every file under `folder`, as `write_files` takes them. Anything else but a folder with files in it is None."""
    found = {}
    for path in Path(folder).rglob("*"):
        name = path.relative_to(folder)
        if name.parts[0] in skip:
            continue
        if path.is_symlink():
            found[str(name)] = path.readlink()
        elif path.is_file():
            found[str(name)] = path.read_bytes()
        elif not path.is_dir() or not any(path.iterdir()):
            found[str(name)] = None
    return found


def in_tree(shadow, tree) -> dict:
    return shadow.read_many(tree, shadow.files(tree))


def stamps(folder) -> dict:
    """Differs if anything under `folder` is written, even with the same bytes."""
    return {path: path.lstat().st_ctime_ns for path in (Path(folder), *Path(folder).rglob("*"))}
