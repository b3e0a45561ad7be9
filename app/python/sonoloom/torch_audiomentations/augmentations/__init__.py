"""One module for each transform, under the name that torch-audiomentations gives it."""
