"""What every kind of detector shares: the model file, its loading, and the spectrogram."""
