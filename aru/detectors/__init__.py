"""The model file, the spectrogram, the registry of kinds, and a folder for each kind."""
