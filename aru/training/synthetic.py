"""Bird-free sounds made by code: what recordings have too little of, and what broken recorders give."""

import numpy as np
from numpy.random import Generator
from scipy import signal

from aru.audio.windows import RATE_HZ, Floats


def coloured_noise(rng: Generator, samples: int) -> Floats:
    spectrum = np.fft.rfft(rng.standard_normal(samples, np.float32))
    frequencies_hz = np.fft.rfftfreq(samples, 1 / RATE_HZ)
    return _unit(np.fft.irfft(spectrum * (frequencies_hz + 50) ** -rng.uniform(-0.2, 1.2), samples))


def mimic(rng: Generator, samples: int) -> Floats:
    """One of the sounds that are most often taken for birds."""
    makers = (insects, insects, insects, insects, frogs, peeping_frogs, siren, siren)
    return makers[rng.integers(len(makers))](rng, samples)


def frogs(rng: Generator, samples: int) -> Floats:
    """A few of one species, each repeating one croak: a train of pulses that ring in its vocal sac."""
    time_s = np.arange(samples, dtype=np.float32) / RATE_HZ
    ring_hz, pulse_hz = 10 ** rng.uniform(2.6, 3.55), 10 ** rng.uniform(1.1, 2.1)
    croak_s, ringing = 10 ** rng.uniform(-1.1, -0.1), rng.uniform(2, 10)
    period_s, overtone = croak_s * rng.uniform(1.3, 4), rng.uniform(1.5, 2.2)
    chorus = np.zeros(samples, np.float32)
    for _ in range(rng.integers(2, 6)):
        own_ring, own_pulse, own_period = (float(x) for x in rng.uniform(0.88, 1.12, 3))
        since_croak_s = (time_s + rng.random() * period_s) % (period_s * own_period)
        since_pulse_s = since_croak_s % (1 / (pulse_hz * own_pulse))
        phase = 2 * np.pi * ring_hz * own_ring * since_pulse_s
        ring = (np.sin(phase) + 0.4 * np.sin(overtone * phase)) * np.exp(-ringing * pulse_hz * since_pulse_s)
        chorus += 10 ** rng.uniform(-0.8, 0) * np.sin(np.pi * np.minimum(since_croak_s / croak_s, 1)) * ring
    return _unit(chorus)


def peeping_frogs(rng: Generator, samples: int) -> Floats:
    """A crowd of one species, each repeating the same short whistle like clockwork."""
    time_s = np.arange(samples, dtype=np.float32) / RATE_HZ
    pitch_hz, peep_s, rise = rng.uniform(1200, 4200), 10 ** rng.uniform(-1.5, -0.7), rng.uniform(0, 0.2)
    period_s, overtone = peep_s + rng.uniform(0.15, 0.9), rng.uniform(0, 0.3) * (pitch_hz < 3000)
    chorus = np.zeros(samples, np.float32)
    for _ in range(rng.integers(4, 10)):
        own_pitch, own_period = (float(x) for x in rng.uniform(0.93, 1.07, 2))
        progress = np.minimum((time_s + rng.random() * period_s) % (period_s * own_period) / peep_s, 1)
        phase = 2 * np.pi * pitch_hz * own_pitch * peep_s * progress * (1 + rise * progress / 2)
        voice = np.sin(phase) + overtone * np.sin(2 * phase)
        chorus += 10 ** rng.uniform(-0.9, 0) * np.sin(np.pi * progress) * voice
    return _unit(chorus)


def siren(rng: Generator, samples: int) -> Floats:
    """A wail, a yelp or two tones, which never pause for breath."""
    time_s = np.arange(samples, dtype=np.float32) / RATE_HZ
    period_s = rng.uniform(1.5, 10) if rng.random() < 0.6 else rng.uniform(0.2, 1.5)
    swing = np.sin(2 * np.pi * (time_s / period_s + rng.random()))
    swing = (swing, swing, np.arcsin(swing) * 2 / np.pi, np.sign(swing) / 3)[rng.integers(4)]
    pitch_hz = rng.uniform(600, 1300) * (1 + rng.uniform(0.15, 0.5) * swing)
    phase = (2 * np.pi * (np.cumsum(pitch_hz, dtype=np.float64) / RATE_HZ % 1)).astype(np.float32)
    brightness = rng.choice([0, rng.uniform(0.1, 0.8)], p=[0.25, 0.75])
    sound = np.sum([brightness ** (k - 1) * np.sin(k * phase) for k in range(1, 5)], axis=0)
    # A loudspeaker that is driven hard adds odd harmonics.
    return _unit(sound + rng.uniform(-0.5, 0.5) * sound**3 * (brightness == 0))


def insects(rng: Generator, samples: int) -> Floats:
    """A few of one species: pulses on a fixed carrier, in regular chirps or an unbroken trill."""
    time_s = np.arange(samples, dtype=np.float32) / RATE_HZ
    carrier_hz, pulse_hz, chirp_hz = rng.uniform(2000, 7600), rng.uniform(14, 75), rng.uniform(1.3, 6)
    chirp_share = 1.0 if rng.random() < 0.3 else rng.uniform(0.2, 0.7)
    rasping = rng.random() < 0.2
    chorus = np.zeros(samples, np.float32)
    for _ in range(rng.integers(1, 5)):
        own_carrier, own_pulse, own_chirp = (float(x) for x in rng.uniform(0.94, 1.06, 3))
        period_s = 1 / (chirp_hz * own_chirp)
        since_chirp_s = (time_s + rng.random()) % period_s if chirp_share < 1 else time_s
        pulses = since_chirp_s * (pulse_hz * own_pulse)
        sounding = pulses < max(2, round(chirp_share * period_s * pulse_hz)) if chirp_share < 1 else True
        pulse_phase = np.minimum((pulses - np.floor(pulses)) / rng.uniform(0.5, 1), 1)
        # The wing slows through each stroke, so a pulse falls a little in pitch.
        cycles = min(carrier_hz * own_carrier, 7700) * time_s - rng.uniform(0, 2) * pulse_phase**2
        carrier = np.diff(rng.standard_normal(samples + 2), 2) if rasping else np.sin(2 * np.pi * cycles)
        chorus += 10 ** rng.uniform(-1, 0) * sounding * np.sin(np.pi * pulse_phase) ** 2 * carrier
    return _unit(chorus)


def ticks(rng: Generator, samples: int) -> Floats:
    """What a recorder's own circuits add: square pulses, steadily or in a burst at each write to the card."""
    time_s = np.arange(samples) / RATE_HZ
    period_s, width_s = 10 ** rng.uniform(-1.6, 0.35), 10 ** rng.uniform(-4.2, -1.8)
    since_s = (time_s + rng.random() * period_s) % period_s
    sound: np.ndarray = since_s < width_s
    if rng.random() < 0.35:
        buzz_hz, burst_s = 10 ** rng.uniform(1.9, 3.1), period_s * rng.uniform(0.02, 0.3)
        pulses = since_s * buzz_hz % 1 < rng.uniform(0.1, 0.5)
        sound = (since_s < burst_s) * (pulses if rng.random() < 0.7 else rng.standard_normal(samples))
    # Pulses reach the audio through a capacitor, which lets each edge die away.
    kept = rng.choice([1, rng.uniform(0.3, 0.99)])
    return _unit(signal.lfilter([1, -1], [1, -kept], sound * rng.choice([-1.0, 1.0])))


def hiss(rng: Generator, samples: int) -> Floats:
    """What a recorder hears for most of a season."""
    return rng.standard_normal(samples, np.float32) if rng.random() < 0.5 else coloured_noise(rng, samples)


def fault(rng: Generator, samples: int) -> Floats:
    """Silence, hiss, hum, whine, a DC offset, clicks or a last bit that flickers."""
    time_s = np.arange(samples, dtype=np.float32) / RATE_HZ
    sound: np.ndarray
    match rng.integers(9):
        case 0:
            sound = np.zeros(samples)
        case 1:
            sound = np.ones(samples)
            sound[:24] += rng.standard_normal(24) * 0.1 * rng.integers(2)
        case 2:
            mains_hz, tilt = rng.choice([50, 60, 100, 120]) * rng.uniform(0.995, 1.005), rng.uniform(0, 2)
            harmonics = range(1, rng.choice([2, 4, 10, 30]), rng.integers(1, 3))
            sound = np.sum([np.sin(2 * np.pi * float(mains_hz) * k * time_s) / k**tilt for k in harmonics], 0)
        case 3:
            sound = np.sin(2 * np.pi * 10 ** rng.uniform(1.6, 3.88) * time_s)
            sound = np.clip(sound * rng.choice([1, 1, 3, 100]), -1, 1)
        case 4:
            sound = (rng.random(samples) < 10 ** rng.uniform(-4.3, -1.5)) * rng.standard_normal(samples)
        case 5:
            sound = np.round(rng.standard_normal(samples) * 10 ** rng.uniform(-0.9, 0.5))
        case 6:
            sound = np.clip(coloured_noise(rng, samples) * 10 ** rng.uniform(0, 2), -1, 1)
        case _:
            sound = coloured_noise(rng, samples)
    return _unit(sound + hiss(rng, samples) * 10 ** rng.uniform(-5, -1) * rng.integers(2))


def _unit(sound: np.ndarray) -> Floats:
    return np.asarray(sound / (np.sqrt(np.mean(sound**2)) + 1e-20), np.float32)
