"""Name the expressions and the head gestures in a clip."""
