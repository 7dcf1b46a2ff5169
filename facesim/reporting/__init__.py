"""The HTML pages: of a clip, of several visits, and of a study's quality. None of it needs GL."""
