"""Draws docs/images/transforms from the examples' outputs: all pictures, or those of the types that are named."""

# mypy: disable-error-code="import-not-found"

import sys

import matplotlib.style
import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from numpy.typing import NDArray
from PIL import Image, PngImagePlugin
from views import STYLE, VIEWS, Comparison
from worked_example import PICTURES, Example, load_examples

# The manual's viewer shows 700 pixels. The files have twice as many, for dense displays.
WIDTH_INCHES = 7
DOTS_PER_INCH = 200


def render(example: Example) -> NDArray[np.uint8]:
    comparison = Comparison(example.before(), example.after(), example.zoom)
    figure = Figure((WIDTH_INCHES, 1.8 + 0.4 * len(comparison.after.taps)), DOTS_PER_INCH, layout="constrained")
    panels = figure.subfigures(1, len(example.views), squeeze=False)[0]
    for name, panel in zip(example.views, panels, strict=True):
        VIEWS[name](panel, comparison)
    canvas = FigureCanvasAgg(figure)
    canvas.draw()
    return np.asarray(canvas.buffer_rgba())


def with_palette(pixels: NDArray[np.uint8], size: int = 48) -> Image.Image:
    """Keeps the commonest colours exactly. Pillow's own methods average them, which tints the background."""
    packed, places, counts = np.unique(pixels.view(np.uint32).ravel(), return_inverse=True, return_counts=True)
    colours = packed.view(np.uint8).reshape(-1, 4)[:, :3].astype(int)
    palette = colours[:0]
    for colour in colours[np.argsort(-counts, kind="stable")]:
        # Smoothed edges have many shades that look alike, and one of them will do.
        if len(palette) < size and (np.abs(palette - colour).max(axis=1) > 14).all():
            palette = np.vstack([palette, colour])
    nearest = ((colours[:, None] - palette) ** 2).sum(axis=2).argmin(axis=1).astype(np.uint8)
    image = Image.fromarray(nearest[places].reshape(pixels.shape[:2]))
    image.putpalette(palette.astype(np.uint8).tobytes())
    return image


def main(types: list[str]) -> None:
    examples = [example for example in load_examples() if example.views]
    if unknown := set(types) - {example.type for example in examples}:
        sys.exit(f"examples.json has no picture for {', '.join(sorted(unknown))}.")
    matplotlib.style.use(STYLE)
    PICTURES.mkdir(exist_ok=True)
    for unused in set(PICTURES.glob("*.png")) - {example.picture for example in examples}:
        unused.unlink()
    for example in examples:
        if not types or example.type in types:
            notes = PngImagePlugin.PngInfo()
            notes.add_text("Comment", example.picture_inputs)
            with_palette(render(example)).save(example.picture, optimize=True, pnginfo=notes)


if __name__ == "__main__":
    main(sys.argv[1:])
