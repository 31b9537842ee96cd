"""What the names of an edge table's two ends say about the kinds of node there."""

import re

# Words that tell the ends of an edge apart, or mark a column of ids, and name no kind of node.
_NEUTRAL = frozenset(
    re.findall(
        r"\w+",
        """id idx index key no number code name node vertex source target src dst dest destination origin from
        to start end head tail left right first second other parent child sender receiver recipient caller
        callee payer payee citing cited reference follower followee followed follows following friend
        neighbor neighbour manager dependency subject object""",
    )
)


def names_one_node_type(first: str, second: str) -> bool:
    """Whether two names are like `from_user, to_user` or `user, friend`, and unlike `author, paper`."""
    ours, theirs = _extract_type_words(first), _extract_type_words(second)
    return ours == theirs or not ours or not theirs


def _extract_type_words(name: str) -> set[str]:
    words = re.findall(r"[^\W\d_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).casefold())
    kinds = {word for word in words if not re.fullmatch("[a-z]", word)} - _NEUTRAL
    return {word.removesuffix("id") for word in kinds} - _NEUTRAL
