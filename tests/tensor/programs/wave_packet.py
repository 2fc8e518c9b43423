"""Move a quantum particle by split steps."""

import numpy as np

x = np.linspace(-20, 20, 128, endpoint=False)
k = 2 * np.pi * np.fft.fftfreq(128, x[1] - x[0])
wave = np.exp(-(x**2) / 4 + 2j * x)
wave /= np.linalg.norm(wave)
for _ in range(4):
    wave = np.fft.ifft(np.exp(-0.25j * k**2) * np.fft.fft(wave))
assert np.isclose(np.vdot(wave, wave).real, 1, atol=1e-4)
assert np.isclose(np.average(x, weights=(wave * wave.conj()).real), 4, atol=1e-2)
