"""Reading and editing MJCF and URDF files."""
