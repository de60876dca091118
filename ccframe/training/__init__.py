"""The fits that give the shipped networks and calibrations. They need the extra `ccframe[training]`."""
