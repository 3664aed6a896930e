"""The only decoder of video, frame folders, images, sound and sensor series."""
