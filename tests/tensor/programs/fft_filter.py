"""Take a high tone out of a signal."""

import numpy as np

t = np.arange(200) / 200
clean = np.sin(2 * np.pi * 5 * t)
spectrum = np.fft.rfft(clean + 0.5 * np.cos(2 * np.pi * 60 * t))
frequencies = np.fft.rfftfreq(t.size, d=1 / 200)
assert round(frequencies[np.argmax(np.abs(spectrum))]) == 5
spectrum[frequencies > 20] = 0
assert np.allclose(np.fft.irfft(spectrum), clean, atol=1e-4)
delayed = np.fft.irfft(spectrum * np.exp(-2j * np.pi * frequencies * 0.05))
assert np.allclose(delayed, np.roll(clean, 10), atol=1e-4)
