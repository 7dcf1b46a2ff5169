"""What people read of tracks: the page about one clip, and the table and figure about many. None of it needs GL."""
