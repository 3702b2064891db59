"""What a misspelt name may have meant."""

from collections.abc import Iterable
from difflib import get_close_matches


def nearest_hint(name: object, candidates: Iterable[object]) -> str:
    """A phrase such as "; did you mean 'age'?" to end a message with, or "" if none is near."""
    spellings = {str(candidate).casefold(): str(candidate) for candidate in candidates}
    nearest = get_close_matches(str(name).casefold(), spellings, n=1)
    return f"; did you mean {spellings[nearest[0]]!r}?" if nearest else ""
