"""From a folder of videos or images to a trained sequence model and its answers."""
