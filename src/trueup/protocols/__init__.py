"""The frames of CAN motors and bus servos, apart from any device."""
