"""Recordings of known pitch. A test file that imports this is skipped without the audio extra."""

import numpy as np
import pytest

parselmouth = pytest.importorskip("parselmouth", reason="the audio extra is not installed")

RATE = 16000
TONES = [(120, 0.1), (240, 0.2), (0, 0), (400, 0.05)]  # hertz and amplitude, half a second each


def write_tones(path, tones=TONES, seconds=0.5):
    time = np.arange(int(RATE * seconds)) / RATE
    samples = np.concatenate([size * np.sin(2 * np.pi * hertz * time) for hertz, size in tones])
    parselmouth.Sound(samples, RATE).save(str(path), "WAV")
