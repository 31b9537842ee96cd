"""The parts of speed.py and speed_page.py."""
