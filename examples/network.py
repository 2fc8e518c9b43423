"""A small network's forward pass: built-in operations, a fused function, and a kernel of our own."""

from pathlib import Path

import metalwgsl as mw

BATCH, INPUTS, HIDDEN, CLASSES = 32, 784, 128, 10

layer_norm = mw.load(Path(__file__).with_name("layer_norm.wgsl"))


@mw.fuse
def swish(x, bias):
    return (x + bias) / (1 + mw.exp(-(x + bias)))


def forward(images, first, bias, gain, second):
    """Each class's probability, for each image. Nothing leaves the device on the way."""
    hidden = swish(images @ first, bias)
    layer_norm(mw.Workgroups(hidden.shape[0]), rows=hidden, gain=gain)
    return mw.softmax(hidden @ second, axis=-1)


images = mw.rand((BATCH, INPUTS), seed=0)
weights = {
    "first": mw.randn((INPUTS, HIDDEN), seed=1) / INPUTS**0.5,
    "bias": mw.randn(HIDDEN, seed=2),
    "gain": mw.rand(HIDDEN, seed=3) + 0.5,
    "second": mw.randn((HIDDEN, CLASSES), seed=4) / HIDDEN**0.5,
}
probabilities = forward(images, **weights).numpy()
print("classes:", probabilities.argmax(axis=1))
print("first image:", probabilities[0].round(3))
