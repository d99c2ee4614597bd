// The functions of <cstring> that only read. They are inlined before the footprint is taken, on
// every target, so that it sees their accesses.
#include "abi/kernel_abi.h"

namespace {

using gpuc::abi::U64;

const unsigned char *bytes(const void *pointer) {
  return static_cast<const unsigned char *>(pointer);
}

} // namespace

extern "C" {

int memcmp(const void *a, const void *b, U64 size) {
  for (U64 k = 0; k < size; ++k)
    if (bytes(a)[k] != bytes(b)[k])
      return bytes(a)[k] - bytes(b)[k];
  return 0;
}

int bcmp(const void *a, const void *b, U64 size) { return memcmp(a, b, size); }

const void *memchr(const void *data, int wanted, U64 size) {
  for (U64 k = 0; k < size; ++k)
    if (bytes(data)[k] == static_cast<unsigned char>(wanted))
      return bytes(data) + k;
  return nullptr;
}

U64 strlen(const char *text) {
  U64 length = 0;
  while (text[length] != '\0')
    ++length;
  return length;
}

int strncmp(const char *a, const char *b, U64 size) {
  for (U64 k = 0; k < size; ++k)
    if (a[k] != b[k] || a[k] == '\0')
      return bytes(a)[k] - bytes(b)[k];
  return 0;
}

int strcmp(const char *a, const char *b) { return strncmp(a, b, ~U64{0}); }

/// Before C++20, libstdc++ keeps `std::string::compare(const char *)` to itself. A string starts
/// with the address of its characters and their number.
struct String {
  const char *characters;
  U64 length;
};
int compare(const String &string, const char *text) asm(
    "_ZNKSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEE7compareEPKc");
int compare(const String &string, const char *text) {
  const U64 length = strlen(text);
  const int order =
      memcmp(string.characters, text, length < string.length ? length : string.length);
  return order != 0 ? order : static_cast<int>(string.length - length);
}

const char *strchr(const char *text, int wanted) {
  return static_cast<const char *>(memchr(text, wanted, strlen(text) + 1));
}
}
