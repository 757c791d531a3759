"""Git packs in a shared database. Each holds what one tree adds to another, whose pack is its base."""

from collections.abc import Collection, Iterable, Iterator
from functools import partial
from typing import IO

import peewee

from runner.store.tables import Pack, Piece, database

PIECE_BYTES = 4 << 20
# The server's clock, since the machines' may differ.
_NOW = peewee.SQL("extract(epoch FROM clock_timestamp())")


def keep(root: str, tree: str) -> bool:
    """Whether it is stored. If so, it is shielded from `drop_unneeded` until there has been time to record it."""
    with database.atomic():
        return bool(Pack.update(used=_NOW).where(Pack.root == root, Pack.tree == tree).execute())


def save(root: str, tree: str, base: str | None, pack: IO[bytes]) -> None:
    """All or nothing, and a long upload holds up no worker."""
    with database.atomic("CONCURRENT"):
        if number := Pack.insert(root=root, tree=tree, base=base, used=_NOW).on_conflict_ignore().execute():
            for data in iter(partial(pack.read, PIECE_BYTES), b""):
                Piece.insert(pack=number, data=data).execute()


def bases(root: str, trees: Collection[str]) -> dict[str, str | None]:
    """Of those trees that are stored."""
    return dict(
        database.execute(Pack.select(Pack.tree, Pack.base).where(Pack.root == root, Pack.tree.in_(list(trees))))
    )


def read(root: str, tree: str) -> Iterator[bytes]:
    pieces = Piece.select(Piece.id).join(Pack).where(Pack.root == root, Pack.tree == tree).order_by(Piece.id)
    for piece in pieces:
        yield from (bytes(whole.data) for whole in Piece.select().where(Piece.id == piece.id))


def drop_unneeded(root: str, live: Iterable[str], grace: float) -> int:
    """Returns the bytes freed."""
    with database.atomic():
        rows = list(
            database.execute(Pack.select(Pack.tree, Pack.base, Pack.used > _NOW - grace).where(Pack.root == root))
        )
        unneeded = {tree: base for tree, base, _ in rows}
        for tree in (*live, *(tree for tree, _, is_recent in rows if is_recent)):
            while tree in unneeded:
                tree = unneeded.pop(tree)
        chosen = (Pack.root == root) & Pack.tree.in_(list(unneeded))
        pieces = Piece.pack.in_(Pack.select(Pack.id).where(chosen))
        freed = Piece.select(peewee.fn.SUM(peewee.fn.octet_length(Piece.data))).where(pieces).scalar(as_tuple=True)[0]
        Piece.delete().where(pieces).execute()
        Pack.delete().where(chosen).execute()
    return int(freed or 0)
