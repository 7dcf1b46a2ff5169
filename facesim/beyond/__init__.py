"""Beyond expressions: landmarks from edges, identity, posture, gait and voice. The core never imports this."""
