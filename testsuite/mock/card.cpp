#include "testsuite/mock/card.h"

#include "abi/sequence.h"

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <set>
#include <utility>

#include <elf.h>
#include <span>

namespace gpuc::mock {
namespace {

constexpr std::size_t alignment = 256;
constexpr unsigned untimedFlag = 2;
constexpr double launchSeconds = 1e-5, bytesPerSecond = 5e10;
/// Each card has its own range of addresses, where Linux maps nothing unasked.
constexpr int addressBits = 40;
constexpr std::uintptr_t firstRange = 16;

void *newHandle() {
  static std::uintptr_t last = 0;
  return reinterpret_cast<void *>(last += alignment);
}

/// Memory that is pinned but not mapped belongs to no card.
std::map<void *, std::size_t> &pinned() {
  static auto &all = *new std::map<void *, std::size_t>;
  return all;
}

std::size_t roundUp(std::size_t bytes) { return (bytes + alignment - 1) / alignment * alignment; }

} // namespace

std::string describe(const Dimensions &dimensions) {
  return join(dimensions[0], 'x', dimensions[1], 'x', dimensions[2]);
}

Card::Card(int ordinal)
    : ordinal(ordinal), capacity(std::stoull(setting("MEMORY", "1073741824"))),
      nextAddress((firstRange + ordinal) << addressBits) {}

int Card::getMemory(std::size_t *free, std::size_t *total) const {
  *free = capacity - used;
  *total = capacity;
  return Success;
}

int Card::allocate(void **device, std::size_t bytes) {
  require(bytes > 0, "an allocation of 0 bytes");
  if (bytes > capacity - used) {
    log(join("no room for ", bytes, " bytes"));
    return OutOfMemory;
  }
  const Block block{join("allocation ", ++allocations), bytes,
                    static_cast<char *>(std::calloc(bytes, 1))};
  log(join(block.name, " has ", bytes, " bytes"));
  blocks[nextAddress] = block;
  *device = reinterpret_cast<void *>(nextAddress);
  nextAddress += roundUp(bytes) + alignment;
  used += bytes;
  ++count("allocations");
  count("device_bytes") += static_cast<long>(bytes);
  return Success;
}

void Card::release(void *device) {
  finish();
  const auto found = blocks.find(reinterpret_cast<std::uintptr_t>(device));
  require(found != blocks.end() && found->second.contents != device, device,
          " is not the start of a live allocation");
  log("release " + found->second.name);
  used -= found->second.bytes;
  --count("allocations");
  count("device_bytes") -= static_cast<long>(found->second.bytes);
  std::free(found->second.contents);
  blocks.erase(found);
}

int Card::allocateHost(void **host, std::size_t bytes, unsigned flags) {
  const bool isMapped = (flags & mappedFlag) != 0;
  if (!isMapped && count("pinned_bytes") + bytes > std::stoull(setting("PINNED", "1073741824"))) {
    log(join("cannot pin ", bytes, " bytes"));
    return OutOfMemory;
  }
  *host = std::memset(std::aligned_alloc(alignment, roundUp(bytes)), 0xa5, bytes);
  if (!isMapped) {
    pinned()[*host] = bytes;
    count("pinned_bytes") += static_cast<long>(bytes);
    return Success;
  }
  ++count("mappings");
  blocks[reinterpret_cast<std::uintptr_t>(*host)] = {join("mapping ", ++mappings), bytes,
                                                     static_cast<char *>(*host)};
  return Success;
}

void Card::releaseHost(void *host) {
  finish();
  if (const auto found = pinned().find(host); found != pinned().end()) {
    count("pinned_bytes") -= static_cast<long>(found->second);
    pinned().erase(found);
  } else {
    require(locate(host).starts_with("mapping") &&
                blocks.erase(reinterpret_cast<std::uintptr_t>(host)) == 1,
            host, " is not the start of pinned memory");
    --count("mappings");
  }
  std::free(host);
}

int Card::mapHost(void **device, void *host, unsigned flags) {
  require(flags == 0, "the flags are reserved");
  require(locate(host).starts_with("mapping"), host, " is not mapped memory");
  *device = host;
  return Success;
}

int Card::upload(void *device, const void *host, std::size_t bytes, void *stream) {
  copy(contentsAt(device, bytes), host, bytes, stream);
  log(join("upload ", bytes, " bytes to ", locate(device)));
  return Success;
}

int Card::download(void *host, const void *device, std::size_t bytes, void *stream) {
  copy(host, contentsAt(device, bytes), bytes, stream);
  log(join("download ", bytes, " bytes from ", locate(device)));
  return Success;
}

int Card::fill(void *device, unsigned char value, std::size_t bytes, void *stream) {
  streamAt(stream)->add(0, [=, to = contentsAt(device, bytes)] { std::memset(to, value, bytes); });
  log(join("fill ", bytes, " bytes at ", locate(device)));
  return Success;
}

int Card::createStream(void **stream, unsigned flags) {
  require(flags <= 1, "unknown flags ", flags);
  *stream = newHandle();
  streams[*stream] = std::make_shared<Stream>();
  ++count("streams");
  log(join("stream ", ++streamsMade, " on card ", ordinal));
  return Success;
}

void Card::destroyStream(void *stream) {
  streamAt(stream)->finish();
  streams.erase(stream);
  --count("streams");
}

void Card::synchronize(void *stream) {
  streamAt(stream)->finish();
  log("wait");
}

int Card::writeWord(void *word, std::uint32_t value, void *stream) {
  require(locate(word).starts_with("mapping"), word, " is not mapped memory");
  streamAt(stream)->add(0, [=] { *static_cast<std::uint32_t *>(word) = value; });
  if (setting("STALLS", "").empty())
    synchronize(stream);
  return Success;
}

void Card::finish() {
  for (const auto &[handle, stream] : streams)
    stream->finish();
}

int Card::createEvent(void **event, unsigned flags) {
  require((flags & ~untimedFlag) == 0, "unknown flags ", flags);
  *event = newHandle();
  events[*event] = {flags == 0, {}};
  ++count("events");
  return Success;
}

void Card::destroyEvent(void *event) {
  eventAt(event);
  events.erase(event);
  --count("events");
}

int Card::record(void *event, void *stream) {
  eventAt(event).mark = Mark::atEndOf(streamAt(stream));
  return Success;
}

int Card::orderAfter(void *stream, void *event, unsigned flags) {
  require(flags == 0, "unknown flags ", flags);
  Stream &waiting = *streamAt(stream);
  waiting.add(0, [&waiting, mark = eventAt(event).mark] {
    mark.reach();
    if (mark.time)
      waiting.clock = std::max(waiting.clock, *mark.time);
  });
  return Success;
}

/// Each query lets one more piece of work happen, so that polling ends.
int Card::query(void *event) {
  const Mark &mark = eventAt(event).mark;
  if (mark.hasPassed())
    return Success;
  mark.stream->runUpTo(mark.stream->done + 1);
  return NotReady;
}

void Card::waitFor(void *event) { eventAt(event).mark.reach(); }

int Card::time(float *milliseconds, void *from, void *to) {
  for (void *event : {from, to}) {
    require(eventAt(event).isTimed && eventAt(event).mark.time, "the event has no time");
    if (!eventAt(event).mark.hasPassed())
      return NotReady;
  }
  *milliseconds = static_cast<float>(1e3 * (*eventAt(to).mark.time - *eventAt(from).mark.time));
  return Success;
}

void Card::addModule(const void *module) {
  modules[module] = 0;
  ++count("modules");
}

void Card::removeModule(const void *module) {
  require(modules.contains(module), "the module is not one of the current card, ", ordinal);
  require(modules[module] == 0, "kernels of the module are yet to run");
  modules.erase(module);
  --count("modules");
}

void Card::reset() {
  finish();
  ++resets;
  for (const auto &[host, bytes] : pinned())
    std::memset(host, 0xa5, bytes);
  blocks.clear();
  streams.clear();
  events.clear();
  modules.clear();
}

int Card::getLimit(std::size_t *value, int limit) const {
  require(limit == 0, "limit ", limit, " is not the stack's");
  *value = stackLimit;
  return Success;
}

int Card::setLimit(int limit, std::size_t value) {
  require(limit == 0, "limit ", limit, " is not the stack's");
  require(value >= stackLimit, "the stack limit shrinks from ", stackLimit, " to ", value);
  stackLimit = value;
  log(join("stack limit ", value));
  return Success;
}

void Card::checkLaunch(const Dimensions &blocks, const Dimensions &threads, void *stream) const {
  streamAt(stream);
  require(std::ranges::min(blocks) > 0 && blocks[0] <= INT32_MAX && blocks[1] <= UINT16_MAX &&
              blocks[2] <= UINT16_MAX,
          "no grid can have ", describe(blocks), " blocks");
  require(std::ranges::min(threads) > 0 && std::ranges::max(threads) <= 1024 &&
              threads[0] * threads[1] * threads[2] <= 1024,
          "no block can have ", describe(threads), " threads");
}

void Card::launchOne(const void *module, void *stream, void **parameters) {
  require(modules.contains(module), "the kernel's module has been unloaded");
  const long number = ++count("launches");
  const bool fails = std::ranges::count(settings("KERNEL_FAILS", ""), std::to_string(number)) != 0;
  const bool increments = setting("KERNELS", "") == "increment";
  // The parameters' types are unknown, but no other value looks like an address of this card.
  std::set<const void *> addresses;
  for (; (fails || increments) && *parameters; ++parameters) {
    const void *address = nullptr;
    if (reinterpret_cast<std::uintptr_t>(*parameters) % sizeof address == 0)
      std::memcpy(static_cast<void *>(&address), *parameters, sizeof address);
    if (find(address) && find(static_cast<const char *>(address) + sizeof(int)) == find(address))
      addresses.insert(address);
  }
  ++modules[module];
  streamAt(stream)->add(launchSeconds, [=, this] {
    --modules[module];
    for (const void *address : addresses) {
      abi::Control *control = controlAt(address);
      if (control && fails && std::exchange(control->failed, 1) == 0)
        *control->failure = {1, {number, 0}};
      if (!control && increments)
        ++*reinterpret_cast<int *>(contentsAt(address, sizeof(int)));
    }
  });
}

void Card::launch(const void *module, const std::string &name, void *stream, void **parameters) {
  if (name != abi::sequenceEntry)
    return launchOne(module, stream, parameters);
  auto *block = static_cast<std::byte *>(*parameters);
  // The steps' parameters follow each other, up to the first strand's sweeps.
  const auto *strands = reinterpret_cast<const abi::Strand *>(block + sizeof(abi::Sequence));
  std::set<std::size_t> places{strands->orders - strands->sweeps * sizeof(abi::Sweep)};
  for (const abi::Strand &strand :
       std::span(strands, reinterpret_cast<abi::Sequence *>(block)->strands)) {
    for (const auto *order = reinterpret_cast<const abi::Order *>(block + strand.orders);;
         ++order) {
      places.insert(std::size_t{order->parameters} * abi::stepAlignment);
      if (order->sequel == abi::Order::End)
        break;
    }
  }
  for (auto place = places.begin(); std::next(place) != places.end(); ++place) {
    std::vector<void *> words;
    for (std::size_t at = *place; at < *std::next(place); at += sizeof(void *))
      words.push_back(block + at);
    words.push_back(nullptr);
    launchOne(module, stream, words.data());
  }
}

abi::Control *Card::controlAt(const void *address) const {
  if (find(static_cast<const char *>(address) + sizeof(abi::Control)) != find(address))
    return nullptr;
  auto *control = reinterpret_cast<abi::Control *>(contentsAt(address, sizeof(abi::Control)));
  return locate(control->failure).starts_with("mapping") ? control : nullptr;
}

std::string Card::locate(const void *address) const {
  const auto *block = find(address);
  if (!block)
    return {};
  return join(block->second.name, '+', reinterpret_cast<std::uintptr_t>(address) - block->first);
}

const Card::Blocks::value_type *Card::find(const void *address) const {
  const auto at = reinterpret_cast<std::uintptr_t>(address);
  auto found = blocks.upper_bound(at);
  if (found == blocks.begin())
    return nullptr;
  --found;
  return at - found->first <= found->second.bytes ? &*found : nullptr;
}

char *Card::contentsAt(const void *device, std::size_t bytes) const {
  const auto *found = find(device);
  require(found != nullptr, device, " is in no live allocation of card ", ordinal);
  const auto &[start, block] = *found;
  const std::size_t offset = reinterpret_cast<std::uintptr_t>(device) - start;
  require(bytes <= block.bytes - offset, bytes, " bytes at ", locate(device), " overrun its ",
          block.bytes);
  return block.contents + offset;
}

const std::shared_ptr<Stream> &Card::streamAt(void *stream) const {
  require(streams.contains(stream), "the stream is not one of the current card, ", ordinal);
  return streams.at(stream);
}

Card::Event &Card::eventAt(void *event) {
  require(events.contains(event), "the event is not one of the current card, ", ordinal);
  return events.at(event);
}

void Card::copy(void *to, const void *from, std::size_t bytes, void *stream) {
  streamAt(stream)->add(static_cast<double>(bytes) / bytesPerSecond,
                        [=] { std::memcpy(to, from, bytes); });
}

std::deque<Card> &cards(const char *vendor) {
  // Never destroyed, since programs use a card from their static destructors.
  static auto *const all = [&] {
    auto *made = new std::deque<Card>;
    for (int k = 0; k < std::stoi(setting(join(vendor, "_DEVICES"), "1")); ++k)
      made->emplace_back(k);
    return made;
  }();
  return *all;
}

bool isPinned(const void *host) {
  return std::ranges::any_of(pinned(), [&](const auto &block) {
    return reinterpret_cast<std::uintptr_t>(host) - reinterpret_cast<std::uintptr_t>(block.first) <
           block.second;
  });
}

std::size_t elfBytes(const void *image) {
  require(std::memcmp(image, ELFMAG, SELFMAG) == 0, "the image is not an ELF file");
  Elf64_Ehdr header;
  std::memcpy(&header, image, sizeof header);
  return std::max(header.e_shoff + header.e_shnum * sizeof(Elf64_Shdr),
                  header.e_phoff + header.e_phnum * sizeof(Elf64_Phdr));
}

} // namespace gpuc::mock
