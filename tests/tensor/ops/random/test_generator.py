import pickle

import numpy as np
import pytest
from scipy import stats

import metalwgsl as mw
from tests.backends.metal.opening import shared_stand_in
from tests.tensor.limited import SMALL_BINDINGS, limited

SIZE = 40_000
# The seeds are fixed, so a sound generator passes every time.
LEVEL = 1e-4


@pytest.fixture
def rng(interpreter):
    return mw.random.default_rng(1)


def assert_frequencies(values, chances):
    counts = np.bincount(np.ravel(values), minlength=len(chances))
    assert not counts[np.equal(chances, 0)].any()
    possible = np.flatnonzero(chances)
    assert stats.chisquare(counts[possible], np.take(chances, possible) * counts.sum()).pvalue > LEVEL


def draws(rng):
    return [rng.random(9), rng.integers(-5, 10**6, 9), rng.integers(2**40, size=9), rng.permutation(9)]


def test_a_seed_gives_the_same_numbers_on_every_backend(gpu):
    ours, again = draws(mw.random.default_rng(5)), draws(mw.random.default_rng(5, backend="interpreter"))
    assert [each.tolist() for each in ours] == [each.tolist() for each in again]


def test_draws_seeds_and_children_are_independent(rng):
    streams = [rng, rng, mw.random.default_rng(2), mw.random.default_rng(), *rng.spawn(2)]
    rows = [stream.random(SIZE).numpy() for stream in streams]
    assert abs(np.corrcoef(rows) - np.eye(len(rows))).max() < 0.04


def test_each_replay_draws_the_next_numbers(gpu):
    rng, eager = mw.random.default_rng(3), mw.random.default_rng(3)
    with mw.capture() as graph:
        x = rng.normal(size=5)
    for _ in range(3):
        graph.replay()
        assert x.tolist() == eager.normal(size=5).tolist()
    assert pickle.loads(pickle.dumps(rng)).random(4).tolist() == eager.random(4).tolist()


def test_a_generator_made_in_a_capture_repeats_only_if_it_is_seeded(featureless):
    with mw.capture() as graph:
        results = [
            source.random(4) for source in (mw.random, mw.random.default_rng(), mw.random.default_rng(1))
        ]
    graph.replay()
    first = [each.tolist() for each in results]
    graph.replay()
    assert [each.tolist() == was for each, was in zip(results, first, strict=True)] == [False, False, True]


@pytest.mark.parametrize(
    ("name", "parameters", "distribution"),
    [
        ("uniform", (-2, 3), stats.uniform(-2, 5)),
        ("normal", (1, 3), stats.norm(1, 3)),
        ("lognormal", (0, 0.5), stats.lognorm(0.5)),
        ("exponential", (2,), stats.expon(0, 2)),
        ("laplace", (1, 2), stats.laplace(1, 2)),
        ("gumbel", (1, 2), stats.gumbel_r(1, 2)),
        ("gamma", (0.3, 2), stats.gamma(0.3, 0, 2)),
        ("gamma", (1, 1), stats.gamma(1)),
        ("gamma", (3e4, 1), stats.gamma(3e4)),
        ("beta", (0.5, 4), stats.beta(0.5, 4)),
        ("chisquare", (3,), stats.chi2(3)),
        ("standard_t", (4,), stats.t(4)),
        ("binomial", (1, 0.3), stats.binom(1, 0.3)),
        ("binomial", (40, 0.9), stats.binom(40, 0.9)),
        ("binomial", (10**9, 2e-9), stats.binom(10**9, 2e-9)),
        ("binomial", (10**6, 0.4), stats.binom(10**6, 0.4)),
        ("poisson", (0.7,), stats.poisson(0.7)),
        ("poisson", (20,), stats.poisson(20)),
        ("poisson", (1e6,), stats.poisson(1e6)),
        ("geometric", (0.2,), stats.geom(0.2)),
    ],
    ids=lambda value: str(value) if isinstance(value, str | tuple) else "",
)
def test_values_follow_their_distribution(native, name, parameters, distribution):
    values = getattr(mw.random.default_rng(1), name)(*parameters, SIZE).numpy()
    levels = distribution.cdf(values)
    if values.dtype == np.int32:  # Spreading each count over its own step makes the levels uniform.
        levels -= distribution.pmf(values) * np.random.default_rng(0).random(SIZE)
    assert stats.kstest(levels, "uniform").pvalue > LEVEL


def test_parameters_broadcast_and_may_be_certain(rng):
    means = rng.normal(mw.asarray([[0], [100]]), [1, 2, 3], (2000, 2, 3)).numpy()
    np.testing.assert_allclose(means.mean(axis=(0, 2)), [0, 100], atol=0.2)
    np.testing.assert_allclose(means.std(axis=0).mean(axis=0), [1, 2, 3], rtol=0.05)
    assert rng.binomial([7, 1000, 1000], [1, 0, 1]).tolist() == [7, 0, 1000]
    assert (rng.poisson(0).item(), rng.geometric(1).item(), rng.gamma(0).item()) == (0, 1, 0)


def test_distributions_of_rows(rng):
    covariance = [[2, -1], [-1, 1]]
    points = rng.multivariate_normal([5, 0], covariance, SIZE).numpy()
    np.testing.assert_allclose([*np.cov(points.T), points.mean(0)], [*covariance, [5, 0]], atol=0.06)
    assert stats.kstest(rng.dirichlet([1, 2, 3], SIZE).numpy()[:, 1], stats.beta(2, 4).cdf).pvalue > LEVEL
    counts = rng.multinomial(50, [0.2, 0, 0.5, 0.3], 2000).numpy()
    assert (counts.sum(axis=1) == 50).all()
    assert_frequencies(np.repeat(range(4), counts.sum(axis=0)), [0.2, 0, 0.5, 0.3])


@pytest.mark.parametrize(
    ("low", "high", "dtype"),
    [
        (-3, 3, None),
        (0, 3 << 30, "u4"),
        (-(2**31), 2**31, "i4"),
        (-128, 128, "i1"),
        (-(3 << 61), 3 << 61, None),
        (0, 2**64, "u8"),
        (0, 2, "?"),
    ],
)
def test_integers_are_even_over_any_range(rng, low, high, dtype):
    values = [int(value) - low for value in rng.integers(low, high, 6000, dtype).tolist()]
    parts = 3 if (high - low) % 3 == 0 else 2
    assert_frequencies([value * parts // (high - low) for value in values], [1 / parts] * parts)
    assert_frequencies([value % parts for value in values], [1 / parts] * parts)


def test_integers_between_arrays_of_bounds(rng):
    values = rng.integers(
        [-1, 0], mw.asarray([1, 3 << 29]) - np.int32([0, 1]), (SIZE, 2), endpoint=True
    ).numpy()
    for column in (values[:, 0] + 1, values[:, 1] >> 29, values[:, 1] % 3):
        assert_frequencies(column, [1 / 3] * 3)


def test_choices_follow_their_chances(rng):
    chances = [0, 0.1, 0.6, 0, 0.3, 0]
    assert_frequencies(rng.choice(6, SIZE, p=chances).numpy(), chances)
    samples = np.array([rng.choice(6, 3, False, chances).tolist() for _ in range(150)])
    assert (np.sort(samples) == [1, 2, 4]).all()
    assert_frequencies(samples[:, 0], chances)
    table = np.arange(12).reshape(3, 4)
    assert sorted(rng.choice(table, 4, False, axis=1).T.tolist()) == table.T.tolist()
    assert rng.choice([7]).shape == ()


def test_every_order_is_as_likely(rng):
    orders = rng.permuted(np.tile(np.int32([0, 1, 2]), (SIZE, 1)), axis=1).numpy()
    assert_frequencies(np.unique(orders, axis=0, return_inverse=True)[1], [1 / 6] * 6)
    for deck in (mw.arange(1000), np.arange(1000), list(range(1000))):
        rng.shuffle(deck)
        assert np.array_equal(np.sort(np.asarray(deck)), range(1000))
        assert abs(np.corrcoef(np.asarray(deck), range(1000))[0, 1]) < 0.15


def test_the_classic_functions_follow_their_seed(interpreter):
    def classic(source):
        return [source.rand(2, 3).tolist(), source.randn(2).tolist(), source.randint(9, size=4).tolist()]

    mw.random.seed(4)
    first = classic(mw.random)
    assert first != classic(mw.random)
    mw.random.seed(4)
    assert first == classic(mw.random) == classic(mw.random.RandomState(4))


def test_numpys_other_distributions_follow_the_seed_and_warn(interpreter):
    mw.random.seed(4)
    with pytest.warns(mw.GpuWarning, match="NumPy draws it"):
        first, second, again = (
            source.weibull(mw.asarray(2), 2000) for source in (mw.random, mw.random, mw.random.default_rng(4))
        )
    assert first.tolist() == again.tolist() != second.tolist()
    assert stats.kstest(first.numpy(), stats.weibull_min(2).cdf).pvalue > LEVEL
    for source in (mw.random, mw.random.default_rng(0)):
        with pytest.raises(AttributeError, match="Did you mean `normal`"):
            source.nromal()


def test_small_bindings_give_the_same_numbers_and_no_finding():
    def long_draws(rng):
        return [rng.integers(100, size=11_001).tolist(), rng.poisson(18, 10_001).tolist()]

    with limited(SMALL_BINDINGS):
        found = long_draws(mw.random.default_rng(0))
    assert found == long_draws(mw.random.default_rng(0, backend="interpreter"))


def test_the_metal_backend_draws():
    ours, again = (
        mw.random.default_rng(0, backend=backend) for backend in (shared_stand_in(), "interpreter")
    )
    assert ours.integers(1000, size=9).tolist() == again.integers(1000, size=9).tolist()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda rng: rng.integers(3, 3), "no range"),
        (lambda rng: rng.integers(0, 300, dtype="u1"), "no range of uint8"),
        (lambda rng: rng.integers([0, 5], 5), "above"),
        (lambda rng: rng.integers([0], [300], dtype="u1"), "fit uint8"),
        (lambda rng: rng.integers(mw.asarray([2**32 + 5])), "fit int32"),
        (lambda rng: rng.integers([3], dtype="f4"), "gives integers"),
        (lambda rng: rng.geometric(0), "above 0"),
        (lambda rng: rng.beta(0, 1), "`a` must be above 0"),
        (lambda rng: rng.normal(0, -1), "`scale` must be at least 0"),
        (lambda rng: rng.normal([0, 1], size=3), "broadcast"),
        (lambda rng: rng.binomial(3, 1.5), "`p` must be from 0 to 1"),
        (lambda rng: rng.choice(3, 4, replace=False), "without replacement"),
        (lambda rng: rng.choice(2, p=[0.5, 0.6]), "sum to 1"),
        (lambda rng: rng.choice(2, p=[np.nan, 1]), "sum to 1"),
        (lambda rng: rng.random(3, mw.int32), "floats"),
        (lambda rng: rng.multivariate_normal([0, 0], [[1, 2], [2, 1]]), "eigenvalue"),
        (lambda rng: mw.random.default_rng(-1), "seed"),
    ],
)
def test_bad_arguments_are_named(interpreter, call, message):
    with pytest.raises(mw.GpuError, match=message):
        call(mw.random.default_rng(0))
