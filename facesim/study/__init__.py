"""From many tracks to a result: tables of clips and trials, speech, pairs, quality, and their figures."""
