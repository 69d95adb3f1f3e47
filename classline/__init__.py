"""A reproducible classification pipeline for tables and images."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from classline.models.classifier import load_classifier

__all__ = ["load_classifier"]


def __getattr__(name: str) -> object:
    """Imports on first use, or every stage and `classline --help` would wait for pandas."""
    if name not in __all__:
        raise AttributeError(f"module 'classline' has no attribute '{name}'")
    from classline.models.classifier import load_classifier

    return load_classifier
