"""Whole programs, each written once as a NumPy user would write it, beside jax.jit or PyTorch."""

import functools
import itertools
import math
import os
import statistics
import subprocess
import sys
import tempfile
import time
from types import SimpleNamespace

import numpy as np
from measuring import open_gpu, report, seconds_per_call

import metalwgsl as mw

os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"

LAYERS, WIDTH, HEADS, VOCABULARY, TOKENS = 12, 768, 12, 50257, 150
MLP_LAYERS = 8
DESCENT_STEPS = 100
NEW_SHAPES = 500


def normal_cdf(xp, x):
    k = 1 / (1 + 0.2316419 * xp.abs(x))
    series = k * (0.31938153 + k * (-0.356563782 + k * (1.781477937 + k * (-1.821255978 + k * 1.330274429))))
    tail = xp.exp(-0.5 * x * x) * 0.3989422804 * series
    return xp.where(x > 0, 1 - tail, tail)


def black_scholes(xp, spot, strike, years, rate=0.02, volatility=0.3):
    spread = volatility * xp.sqrt(years)
    d1 = (xp.log(spot / strike) + (rate + 0.5 * volatility**2) * years) / spread
    discounted = strike * xp.exp(-rate * years)
    call = spot * normal_cdf(xp, d1) - discounted * normal_cdf(xp, d1 - spread)
    return call, call - spot + discounted


def layer_norm(xp, x, gain, bias):
    mean = xp.mean(x, axis=-1, keepdims=True)
    variance = xp.mean((x - mean) ** 2, axis=-1, keepdims=True)
    return (x - mean) / xp.sqrt(variance + 1e-5) * gain + bias


def stencil(xp, u):
    return u[1:-1, 1:-1] + 0.1 * (u[:-2, 1:-1] + u[2:, 1:-1] + u[1:-1, :-2] + u[1:-1, 2:] - 4 * u[1:-1, 1:-1])


def squared_distances(xp, points, centres):
    return xp.sum((points[:, None] - centres[None]) ** 2, axis=2)


def mean_squared_error(xp, a, b):
    return xp.mean((a - b) ** 2)


def attention(xp, q, k, v):
    scores = q @ k.mT / math.sqrt(q.shape[-1])
    weights = xp.exp(scores - xp.max(scores, axis=-1, keepdims=True))
    return weights / xp.sum(weights, axis=-1, keepdims=True) @ v


def gelu(xp, x):
    return 0.5 * x * (1 + xp.tanh(0.7978845608 * (x + 0.044715 * x**3)))


def residual_mlp(xp, x, layers):
    for up, up_bias, down, down_bias in layers:
        x = x + xp.relu(x @ up + up_bias) @ down + down_bias
    return x


def gradient_descent(xp, a, b, x):
    for _ in range(DESCENT_STEPS):
        residual = a @ x - b
        x = x - 0.1 * (a.T @ residual)
        loss = float(xp.sum(residual * residual))
    return loss


def decode(xp, model, tokens):
    """The logits after the last token. Each token is given, so that both libraries follow one path."""
    embedding, positions, layers, final_norm = model
    caches = [None] * len(layers)
    for position, token in enumerate(tokens):
        x = embedding[token : token + 1] + positions[position : position + 1]
        for index, (norm1, qkv, out, norm2, up, down) in enumerate(layers):
            projected = layer_norm(xp, x, *norm1) @ qkv[0] + qkv[1]
            q, k, v = (projected[0, n * WIDTH : (n + 1) * WIDTH].reshape(HEADS, 1, -1) for n in range(3))
            if position:
                k, v = (xp.concat([old, new], axis=1) for old, new in zip(caches[index], (k, v), strict=True))
            caches[index] = k, v
            x = x + attention(xp, q, k, v).reshape(1, WIDTH) @ out[0] + out[1]
            x = x + gelu(xp, layer_norm(xp, x, *norm2) @ up[0] + up[1]) @ down[0] + down[1]
        logits = layer_norm(xp, x, *final_norm) @ embedding.T
        int(xp.argmax(logits))  # A sampler has to wait for each token.
    return logits


def ours():
    names = ("abs", "argmax", "concat", "exp", "log", "max", "mean", "sqrt", "sum", "tanh", "where")
    return SimpleNamespace(relu=lambda x: mw.maximum(x, 0), **{name: getattr(mw, name) for name in names})


def pytorch():
    import torch

    torch.backends.cuda.matmul.allow_tf32 = False
    torch.set_grad_enabled(False)
    names = ("argmax", "concat", "exp", "mean", "relu", "sqrt", "sum", "tanh")
    return torch, SimpleNamespace(max=torch.amax, **{name: getattr(torch, name) for name in names})


def converted(convert, tree):
    return [converted(convert, each) for each in tree] if isinstance(tree, list | tuple) else convert(tree)


def random_arrays(seed):
    rng = np.random.default_rng(seed)
    return lambda *shape, scale=1.0: (rng.random(shape, np.float32) - 0.5) * np.float32(scale * math.sqrt(12))


def check(work, result, expected, tolerance=1e-4):
    error = np.linalg.norm(np.asarray(result) - expected) / np.linalg.norm(expected)
    assert error < tolerance, f"{work}: the relative error is {error}"


def beside_jax(gpu):
    import jax

    jax.config.update("jax_default_matmul_precision", "highest")
    cases = [
        ("Black-Scholes, 2^26 options", black_scholes, [(1 << 26,)] * 3),
        ("Layer norm from mean, 32768x4096", layer_norm, [(32768, 4096), (4096,), (4096,)]),
        ("Five-point stencil by slices, 8192^2", stencil, [(8192, 8192)]),
        ("Squared distances, 2^18x16 to 64 centres", squared_distances, [(1 << 18, 16), (64, 16)]),
        ("Mean squared error, 2^27", mean_squared_error, [(1 << 27,)] * 2),
        ("Attention from exp and sum, 32x2048x64", attention, [(32, 2048, 64)] * 3),
    ]
    for work, program, shapes in cases:
        tensors = [mw.rand(shape, seed=seed) + 0.5 for seed, shape in enumerate(shapes)]
        arrays = [jax.numpy.asarray(each.numpy()) for each in tensors]
        own = functools.partial(program, ours(), *tensors)
        jitted = functools.partial(jax.jit(functools.partial(program, jax.numpy)), *arrays)
        for result, expected in zip(*map(jax.tree.leaves, (own(), jitted())), strict=True):
            check(work, result, np.asarray(expected))
        last = [None]  # JAX has no wait for the device, only for a result.

        def peer(jitted=jitted, last=last):
            last[0] = jitted()

        waits = functools.partial(jax.block_until_ready, last)
        report(work, seconds_per_call(own, gpu.synchronize), seconds_per_call(peer, waits), "jax.jit")


def decoder_model():
    draw = random_arrays(0)

    def linear(inputs, outputs):
        return draw(inputs, outputs, scale=0.02), draw(outputs, scale=0.02)

    def norm():
        return 1 + draw(WIDTH, scale=0.02), draw(WIDTH, scale=0.02)

    layers = [
        (
            norm(),
            linear(WIDTH, 3 * WIDTH),
            linear(WIDTH, WIDTH),
            norm(),
            linear(WIDTH, 4 * WIDTH),
            linear(4 * WIDTH, WIDTH),
        )
        for _ in range(LAYERS)
    ]
    model = draw(VOCABULARY, WIDTH, scale=0.02), draw(TOKENS, WIDTH, scale=0.02), layers, norm()
    return model, np.random.default_rng(1).integers(VOCABULARY, size=TOKENS).tolist()


def seconds_of(call):
    start = time.perf_counter()
    call()
    return time.perf_counter() - start


def print_first_run(library):
    """In a new process, with its weights already on the device."""
    model, tokens = decoder_model()
    if library == "metalwgsl":
        xp, weights, wait = ours(), converted(mw.asarray, model), mw.init().synchronize
    else:
        torch, xp = pytorch()
        weights, wait = (
            converted(lambda each: torch.asarray(each, device="cuda"), model),
            torch.cuda.synchronize,
        )
    wait()
    print(seconds_of(lambda: decode(xp, weights, tokens)))


def first_run_seconds(library):
    with tempfile.TemporaryDirectory() as empty:
        caches = {"__GL_SHADER_DISK_CACHE_PATH": empty, "METALWGSL_CACHE_DIR": empty}
        command = [sys.executable, __file__, "--first-run", library]
        return float(subprocess.check_output(command, env=os.environ | caches, text=True))


def beside_pytorch(gpu):
    torch, theirs = pytorch()
    draw = random_arrays(2)

    def both(program, *arguments, plain=()):
        own = converted(mw.asarray, arguments)
        peer = converted(lambda each: torch.asarray(each, device="cuda"), arguments)
        calls = (
            functools.partial(program, ours(), *own, *plain),
            functools.partial(program, theirs, *peer, *plain),
        )
        check(program.__name__, calls[0](), torch.as_tensor(calls[1]()).cpu().numpy(), 1e-3)
        return calls

    def timed(own, peer, count=1):
        seconds = seconds_per_call(own, gpu.synchronize), seconds_per_call(peer, torch.cuda.synchronize)
        return [each / count for each in seconds]

    wide = 4 * WIDTH
    layers = [
        (draw(WIDTH, wide, scale=0.02), draw(wide), draw(wide, WIDTH, scale=0.02), draw(WIDTH))
        for _ in range(MLP_LAYERS)
    ]
    report("Eight residual MLP layers on one row of 768", *timed(*both(residual_mlp, draw(1, WIDTH), layers)))
    calls = both(gradient_descent, draw(1024, 1024, scale=1 / 32), draw(1024), draw(1024))
    report("Gradient descent on 1024^2, a step and a read", *timed(*calls, DESCENT_STEPS))

    model, tokens = decoder_model()
    calls = both(decode, model, plain=[tokens])
    report(
        "GPT-2-sized decoder, 150 tokens",
        *(statistics.median(seconds_of(c) for _ in range(3)) for c in calls),
    )
    report("The same on its first run", first_run_seconds("metalwgsl"), first_run_seconds("torch"))

    x, y = mw.asarray(draw(256)), torch.asarray(draw(256), device="cuda")
    report("Launch and read 1 KiB", *timed(lambda: (x + x).numpy(), lambda: (y + y).cpu()))


def new_shapes(gpu):
    """Each call has a length and an offset that no earlier one had, and compiles nothing."""
    x, starts = mw.rand(1 << 15, seed=0), itertools.count(2049)

    def slices():
        return [x[start : 2 * start] for start in itertools.islice(starts, NEW_SHAPES)]

    def each_of(call, views):
        for view in views:
            call(view)
        gpu.synchronize()

    for work, call in [("a + b", lambda a: a + a), ("sum", mw.sum), ("a @ b", lambda a: a @ a)]:
        each_of(call, slices())
        seconds = statistics.median(seconds_of(functools.partial(each_of, call, slices())) for _ in range(3))
        print(f"{work + ', with a new shape':<46} {seconds / NEW_SHAPES * 1e6:>10.1f} us", flush=True)


def growing_attention():
    q, k, v = (mw.rand((HEADS, 1, 64), seed=seed) for seed in range(3))
    keys, values = k, v
    with mw.profile() as profile:
        while keys.shape[1] < 257:
            keys, values = mw.concat([keys, k], axis=1), mw.concat([values, v], axis=1)
            result = attention(ours(), q, keys, values).numpy()
    check("growing attention", result, v.numpy())
    print(f"{'Attention over a cache that grows to 257':<46} {profile.compiles:>10} compiles", flush=True)


if __name__ == "__main__":
    if sys.argv[1:2] == ["--first-run"]:
        print_first_run(sys.argv[2])
    else:
        gpu = open_gpu()
        growing_attention()
        new_shapes(gpu)
        beside_jax(gpu)
        beside_pytorch(gpu)
