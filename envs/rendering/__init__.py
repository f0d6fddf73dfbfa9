"""Pictures and text of an episode. Matplotlib loads only when the first frame is drawn."""
