#include "runtime/streams/card.h"

namespace gpuc::runtime {

Card::Card(std::unique_ptr<Device> opened, std::size_t place, Profile *timing)
    : device(*opened), name(opened->name()), index(place), worksInPlace(opened->worksInPlace()),
      isGpu(opened->isGpu()), profile(timing), unused(std::move(opened)) {}

Stream &Card::addStream(FailureQueue &failures) {
  const Lock lock(mutex);
  return streams.emplace_back(
      *this, static_cast<int>(index), unused ? std::move(unused) : device.sibling(),
      profile ? std::make_unique<Stopwatch>(*profile, name, streams.size()) : nullptr, failures);
}

void Card::appendStreams(std::vector<Stream *> &list) {
  const Lock lock(mutex);
  for (Stream &stream : streams)
    list.push_back(&stream);
}

void Card::afterFork(bool isChild) {
  if (isChild) {
    profile = nullptr;
    std::ranges::for_each(streams, &Stream::resetInChild);
  }
  mutex.unlock();
}

Stream &Streams::on(Card &card) {
  if (byCard.size() <= card.index)
    byCard.resize(card.index + 1);
  if (!byCard[card.index]) {
    byCard[card.index] = &card.addStream(failures.found);
    byCard[card.index]->setScope(innermost);
  }
  return *byCard[card.index];
}

void Streams::setScope(std::shared_ptr<const Scope> scope) {
  innermost = std::move(scope);
  for (Stream *stream : byCard)
    if (stream)
      stream->setScope(innermost);
}

bool Streams::includes(const Stream &stream) const {
  return stream.card.index < byCard.size() && byCard[stream.card.index] == &stream;
}

bool Streams::areIdle() const {
  return std::ranges::all_of(byCard,
                             [](const Stream *stream) { return !stream || stream->isIdle(); });
}

void Streams::forEach(void (Stream::*action)()) {
  for (Stream *stream : byCard)
    if (stream)
      (stream->*action)();
}

} // namespace gpuc::runtime
