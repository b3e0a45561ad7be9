"""The groups and their base class."""

from sonoloom.audiomentations._groups import REPR_INDENT_STEP, BaseCompose, Compose, OneOf, SomeOf

__all__ = ["REPR_INDENT_STEP", "BaseCompose", "Compose", "OneOf", "SomeOf"]
