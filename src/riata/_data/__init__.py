"""The one door: whatever the caller gave becomes checked arrays and an encoding."""
