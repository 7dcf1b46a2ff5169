"""What else is read from a person: facial features, identity, posture, gait and voice. The core never imports this."""
