"""Continue a text with GPT-2. It is a NumPy program, with only the import changed.

    pip install huggingface_hub safetensors "tokenizers>=1"
    python examples/language_model.py "Monday, Tuesday," --tokens 20

The first run downloads the model from huggingface.co, which is 350 MB for the default.
"""

import argparse
import json
import time
from pathlib import Path

from huggingface_hub import hf_hub_download
from safetensors.numpy import load_file
from tokenizers import Tokenizer

import metalwgsl as np


class Model:
    def __init__(self, name):
        self.config = json.loads(Path(hf_hub_download(name, "config.json")).read_bytes())
        self.tokenizer = Tokenizer.from_file(hf_hub_download(name, "tokenizer.json")).compile()
        stored = load_file(hf_hub_download(name, "model.safetensors"))
        self.weights = {key.removeprefix("transformer."): np.asarray(value) for key, value in stored.items()}

    def linear(self, x, name):
        return x @ self.weights[f"{name}.weight"] + self.weights[f"{name}.bias"]

    def normalise(self, x, name):
        spread = np.sqrt(x.var(-1, keepdims=True) + self.config["layer_norm_epsilon"])
        x = (x - x.mean(-1, keepdims=True)) / spread
        return x * self.weights[f"{name}.weight"] + self.weights[f"{name}.bias"]

    def attend(self, x, name, cache, start):
        """`cache` has the keys and values of the `start` tokens before these."""
        count, stop = len(x), start + len(x)
        parts = self.linear(x, f"{name}.c_attn").reshape(count, 3, self.config["n_head"], -1)
        parts = parts.transpose(1, 2, 0, 3)
        cache[:, :, start:stop] = parts[1:]
        queries, keys, values = parts[0], cache[0, :, :stop], cache[1, :, :stop]
        scores = queries @ keys.mT / keys.shape[-1] ** 0.5
        if count > 1:
            scores = np.where(np.tri(count, stop, start, dtype=bool), scores, -np.inf)
        shares = np.exp(scores - scores.max(-1, keepdims=True))
        mixed = (shares / shares.sum(-1, keepdims=True)) @ values
        return self.linear(mixed.swapaxes(0, 1).reshape(count, -1), f"{name}.c_proj")

    def logits(self, tokens, caches, start):
        """A score for each token that might come next."""
        x = self.weights["wte.weight"][tokens] + self.weights["wpe.weight"][start : start + len(tokens)]
        for layer, cache in enumerate(caches):
            x = x + self.attend(self.normalise(x, f"h.{layer}.ln_1"), f"h.{layer}.attn", cache, start)
            hidden = self.linear(self.normalise(x, f"h.{layer}.ln_2"), f"h.{layer}.mlp.c_fc")
            hidden = 0.5 * hidden * (1 + np.tanh((2 / np.pi) ** 0.5 * (hidden + 0.044715 * hidden**3)))
            x = x + self.linear(hidden, f"h.{layer}.mlp.c_proj")
        return self.weights["wte.weight"] @ self.normalise(x[-1], "ln_f")

    def generate(self, prompt, count):
        """The prompt and `count` more tokens, each the likeliest."""
        tokens = self.tokenizer.encode(prompt).ids
        layers, heads, width, limit = (
            self.config[f"n_{key}"] for key in ("layer", "head", "embd", "positions")
        )
        if not 0 < len(tokens) <= limit - count:
            raise SystemExit(f"The prompt must not be empty, and the whole text has at most {limit} tokens.")
        caches = [
            np.empty((2, heads, len(tokens) + count, width // heads), np.float32) for _ in range(layers)
        ]
        start = 0
        for _ in range(count):
            best = self.logits(tokens[start:], caches, start).argmax()
            start = len(tokens)
            tokens.append(int(best))
        return self.tokenizer.decode(tokens)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Continue a text with GPT-2.")
    parser.add_argument("prompt", nargs="?", default="A graphics card is")
    parser.add_argument("--tokens", type=int, default=20)
    parser.add_argument("--model", default="distilbert/distilgpt2", help="or openai-community/gpt2")
    options = parser.parse_args()
    model = Model(options.model)
    began = time.perf_counter()
    print(model.generate(options.prompt, options.tokens))
    print(f"({options.tokens} tokens in {time.perf_counter() - began:.1f} s, with compiling)")
