double replaced(const double *values) { return values[3]; }
