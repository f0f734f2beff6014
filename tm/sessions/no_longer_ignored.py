"""Tell the user of the files that a change to the ignore rules has exposed to git."""

from tm.model.text import inert, listed, one_line
from tm.sessions import news
from tm.store import state
from tm.store.ignore_rules import UNTOLD
from tm.store.store import Store


def tell_user(store: Store) -> None:
    """Leave news of the paths whose rule has gone and has not come back."""
    if not UNTOLD.get(store):
        return
    with store.db.transaction():
        paths = sorted(set(UNTOLD.get(store)).intersection(state.ONCE_IGNORED.get(store)))
        UNTOLD.put(store, [])
    if paths:
        named = inert(listed([one_line(path, 200) for path in paths], 8))
        news.tell_user(
            store,
            f"A change to the ignore rules exposed {named} to git. Check .gitignore and your commits.\n"
            "tm leaves these out of save points and checks, even if git tracks them, "
            "until you name them in capture.include.",
        )
