"""One Lightning fit: epochs, averaging, resume and progress."""
