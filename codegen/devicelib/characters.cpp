// The functions of <cctype>, as in the "C" locale.

namespace {

int isBetween(int c, char first, char last) { return c >= first && c <= last ? 1 : 0; }

} // namespace

extern "C" {

int isdigit(int c) { return isBetween(c, '0', '9'); }
int islower(int c) { return isBetween(c, 'a', 'z'); }
int isupper(int c) { return isBetween(c, 'A', 'Z'); }
int isalpha(int c) { return islower(c) | isupper(c); }
int isalnum(int c) { return isalpha(c) | isdigit(c); }
int isxdigit(int c) { return isdigit(c) | isBetween(c, 'a', 'f') | isBetween(c, 'A', 'F'); }
int isblank(int c) { return c == ' ' || c == '\t' ? 1 : 0; }
int isspace(int c) { return isblank(c) | isBetween(c, '\n', '\r'); }
int isprint(int c) { return isBetween(c, ' ', '~'); }
int isgraph(int c) { return isBetween(c, '!', '~'); }
int ispunct(int c) { return isgraph(c) & ~isalnum(c); }
int iscntrl(int c) { return isBetween(c, '\0', '\x7f') & ~isprint(c); }

// Like glibc's, these two take a negative `char` other than EOF for the `unsigned char` of its
// bits.
int tolower(int c) { return isupper(c) != 0 ? c - 'A' + 'a' : c < -1 && c >= -128 ? c + 256 : c; }
int toupper(int c) { return islower(c) != 0 ? c - 'a' + 'A' : c < -1 && c >= -128 ? c + 256 : c; }
}
