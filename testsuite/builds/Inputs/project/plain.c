/* It is no C++: `new` is a keyword there. */
int firstValue(void) {
  const int new = 1;
  return new;
}
