"""Masks, scatters, counting and searching on 2^26 elements beside PyTorch, with allocation included.

Our assignment keeps the last of duplicate indices and waits to check their range. PyTorch's does neither.
Every result is compared in full with PyTorch's.
"""

import torch
from measuring import open_gpu, report, seconds_per_call

import metalwgsl as mw

SIZE = 1 << 26
SUM_TOLERANCE = 1e-3


def on_cuda(tensor):
    return torch.from_numpy(tensor.numpy()).cuda()


def power(count):
    return f"2^{count.bit_length() - 1}"


def compare(work, ours, peer, checked=True):
    """Both give a result, or change a target that the caller has checked."""
    assert not checked or torch.equal(on_cuda(ours()), peer()), work
    seconds = seconds_per_call(ours, mw.init().synchronize)
    report(work, seconds, seconds_per_call(peer, torch.cuda.synchronize))


def masks(x, peer, share):
    mask, peer_mask = x < share, peer < share
    compare(f"x[mask], {share:.0%} true", lambda: x[mask], lambda: peer[peer_mask])
    compare(f"nonzero, {share:.0%} true", lambda: mw.nonzero(mask)[0], lambda: peer_mask.nonzero()[:, 0])


def scatters(x, peer, indices, side, kind):
    narrow = on_cuda(indices)
    wide, shape = narrow.long(), (side, *x.shape[1:])
    target, peer_target = mw.zeros(shape), torch.zeros(shape, device="cuda")
    work = f"{kind} into {power(side)}"

    mw.add.at(target, indices, x)
    assert torch.allclose(on_cuda(target), peer_target.index_add_(0, narrow, peer), SUM_TOLERANCE)
    compare(
        f"add.at, {work}",
        lambda: mw.add.at(target, indices, x),
        lambda: peer_target.index_add_(0, narrow, peer),
        False,
    )

    target[indices] = x
    positions = torch.arange(len(x), device="cuda")
    last = torch.full((side,), -1, device="cuda").scatter_reduce_(0, wide, positions, "amax")
    assert torch.equal(on_cuda(target)[last >= 0], peer[last[last >= 0]])
    compare(
        f"x[i] = v, {work}",
        lambda: target.__setitem__(indices, x),
        lambda: peer_target.index_put_((wide,), peer),
        False,
    )


def counts(indices, bins):
    peer = on_cuda(indices)
    compare(f"bincount, {power(bins)} bins", lambda: mw.bincount(indices), lambda: torch.bincount(peer))


def search(x, peer, keys):
    peer_keys = on_cuda(keys)
    compare(
        f"searchsorted in {power(len(keys))}",
        lambda: mw.searchsorted(keys, x),
        lambda: torch.searchsorted(peer_keys, peer, out_int32=True),
    )


def main():
    open_gpu()
    rng = mw.random.default_rng(1)
    x = rng.random(SIZE)
    peer = on_cuda(x)
    for share in (0.5, 0.01):
        masks(x, peer, share)
    scatters(x, peer, rng.permutation(SIZE), SIZE, "a permutation")
    scatters(x, peer, rng.integers(1 << 20, size=SIZE), 1 << 20, "at random")
    scatters(x.view(-1, 256), peer.view(-1, 256), rng.permutation(SIZE // 256), SIZE // 256, "rows of 256")
    for bins in (1 << 8, 1 << 16, 1 << 24):
        counts(rng.integers(bins, size=SIZE), bins)
    for length in (1 << 10, 1 << 20, 1 << 24):
        search(x, peer, mw.sort(rng.random(length)))
    labels = rng.integers(1 << 20, size=SIZE)
    peer_labels = on_cuda(labels)
    compare("unique, 2^20 distinct", lambda: mw.unique(labels), lambda: torch.unique(peer_labels))


if __name__ == "__main__":
    main()
