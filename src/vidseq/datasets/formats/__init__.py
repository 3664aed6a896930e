"""One reader for each layout. A reader returns None for data that is not in its layout."""
