"""The base of the four Butterworth filters. The module's name is spelt as in audiomentations."""

from sonoloom.audiomentations._transforms import BaseButterworthFilter

__all__ = ["BaseButterworthFilter"]
