from tests.compatibility import public_api


def test_the_public_names_arguments_and_flags_are_the_frozen_ones():
    frozen, current = set(public_api.FROZEN.read_text().splitlines()), set(public_api.current())
    assert sorted(frozen - current) == [], "Users' programs may rely on these. Keep them."
    assert sorted(current - frozen) == [], "Record these with: python -m tests.compatibility.public_api"
