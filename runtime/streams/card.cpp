#include "runtime/streams/card.h"

#include <utility>

namespace gpuc::runtime {

Card::Card(std::unique_ptr<Device> opened, std::size_t place, Profile *timing)
    : device(*opened), name(opened->name()), index(place), worksInPlace(opened->worksInPlace()),
      isGpu(opened->isGpu()), profile(timing), unused(std::move(opened)) {}

Stream &Card::addStream() {
  const std::lock_guard lock(mutex);
  return all.emplace_back(*this, unused ? std::move(unused) : device.sibling(),
                          profile ? std::make_unique<Stopwatch>(*profile, name, all.size())
                                  : nullptr);
}

void Card::appendStreams(std::vector<Stream *> &list) {
  const std::lock_guard lock(mutex);
  for (Stream &stream : all)
    list.push_back(&stream);
}

void Card::forked() {
  profile = nullptr;
  for (Stream &stream : all)
    stream.forked();
}

Stream &Streams::on(Card &card) {
  if (streams.size() <= card.index)
    streams.resize(card.index + 1);
  if (!streams[card.index])
    streams[card.index] = &card.addStream();
  return *streams[card.index];
}

bool Streams::includes(const Stream &stream) const {
  return stream.card.index < streams.size() && streams[stream.card.index] == &stream;
}

void Streams::inherit(Stream &other) {
  if (!inherited)
    inherited = other.takeFailure();
}

std::optional<error> Streams::takeFailure() {
  if (inherited)
    return std::exchange(inherited, std::nullopt);
  for (Stream *stream : streams)
    if (std::optional<error> failure = stream ? stream->takeFailure() : std::nullopt)
      return failure;
  return std::nullopt;
}

void Streams::waitForFailures() {
  for (Stream *stream : streams)
    if (stream)
      stream->waitForFailures();
}

void Streams::waitQuietly() {
  for (Stream *stream : streams)
    if (stream)
      stream->waitQuietly();
}

} // namespace gpuc::runtime
