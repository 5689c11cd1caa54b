/* No C code uses this, so link-time optimisation deletes it. */
int counter = 42;
