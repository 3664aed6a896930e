"""The HTML report, and the pictures that vidseq draws."""
