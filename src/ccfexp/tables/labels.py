"""Comparing category names as people mean them."""

import unicodedata


def label_key(label: str) -> str:
    """Equal for spellings that differ in letter case, letter width, or how accents are encoded."""
    return unicodedata.normalize("NFKC", label).casefold()
