"""From measurements to beliefs. Every tuned number is in `tuning`."""
