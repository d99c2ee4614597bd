#include "runtime/memory/exchange.h"

#include "runtime/memory/guard.h"

namespace gpuc::runtime {

void upload(Reservation &reservation, Copy &copy, Range part, Source source, Cause cause) {
  Stream &stream = reservation.streams.on(*copy.card);
  std::byte *to = copy.translate(part.begin);
  // The device must get the very bytes that the shadow gets, whatever other threads write.
  std::vector<std::byte> taken;
  reservation.unlocked([&] {
    if (source == Source::Untouched)
      return stream.clear(to, part.size());
    if (source == Source::Shadowed) {
      taken.assign(part.data(), part.data() + part.size());
    } else if (source == Source::Closed) {
      taken.resize(part.size());
      Guard::read(part, taken.data());
    }
    stream.upload(to, part, taken.empty() ? part.data() : taken.data(), cause);
  });
  if (source == Source::Shadowed)
    copy.shadow.keep(part, taken.data());
}

void download(Reservation &reservation, Copy &copy, Range part) {
  Stream &stream = reservation.streams.on(*copy.card);
  const bool isShadowed = !copy.isForKernelsOnly &&
                          (part.size() <= Shadow::smallBytes || copy.shadow.kept().overlaps(part));
  std::vector<std::byte> fetched(isShadowed ? part.size() : 0);
  reservation.unlocked([&, from = copy.translate(part.begin), cause = copy.writer] {
    stream.download(isShadowed ? fetched.data() : part.data(), part, from, cause);
  });
  if (!isShadowed)
    return;
  copy.shadow.mergeIntoHost(part, fetched.data());
  copy.shadow.keep(part, fetched.data());
}

} // namespace gpuc::runtime
