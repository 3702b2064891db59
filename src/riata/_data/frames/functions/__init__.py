"""What a formula's functions and operators compute. `transforms` gives them their names."""
