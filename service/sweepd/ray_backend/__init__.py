"""Running trials on Ray Tune. This package alone imports Ray, and only after `start_ray`."""
