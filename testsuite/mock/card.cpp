#include "testsuite/mock/card.h"

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <cstring>

#include <elf.h>
#include <unistd.h>

namespace gpuc::mock {
namespace {

constexpr int misuseStatus = 70;
constexpr std::size_t alignment = 256;
constexpr unsigned mappedFlag = 2;
/// Each card has its own range of addresses, where Linux maps nothing unasked.
constexpr int addressBits = 40;
constexpr std::uintptr_t firstRange = 16;

std::mutex libraryLock;
const char *currentFunction = "";

std::size_t roundUp(std::size_t bytes) { return (bytes + alignment - 1) / alignment * alignment; }

} // namespace

std::string describe(const Dimensions &dimensions) {
  return join(dimensions[0], 'x', dimensions[1], 'x', dimensions[2]);
}

std::string setting(const std::string &name, const std::string &fallback) {
  const char *value = std::getenv(("GPUC_MOCK_" + name).c_str());
  return value ? value : fallback;
}

void log(const std::string &line) {
  if (std::getenv("GPUC_MOCK_LOG"))
    std::fprintf(stderr, "mock: %s\n", line.c_str());
}

void reportMisuse(const std::string &line) {
  std::fprintf(stderr, "mock: misuse of %s: %s\n", currentFunction, line.c_str());
  _exit(misuseStatus);
}

Call::Call(const char *function) : lock(libraryLock) {
  currentFunction = function;
  static const pid_t owner = getpid();
  require(getpid() == owner, "called in the child of a fork");
  const std::string order = setting("FAIL", ""), prefix = join(function, '=');
  if (order.starts_with(prefix))
    failure = std::stoi(order.substr(prefix.size()));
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
  return Success;
}

int Card::release(void *device) {
  finishCopies();
  const auto found = blocks.find(reinterpret_cast<std::uintptr_t>(device));
  require(found != blocks.end() && found->second.contents != device, device,
          " is not the start of a live allocation");
  log("release " + found->second.name);
  used -= found->second.bytes;
  std::free(found->second.contents);
  blocks.erase(found);
  return Success;
}

int Card::allocateHost(void **host, std::size_t bytes, unsigned flags) {
  require((flags & mappedFlag) != 0, "the memory is not mapped into the card");
  *host = std::memset(std::aligned_alloc(alignment, roundUp(bytes)), 0, bytes);
  blocks[reinterpret_cast<std::uintptr_t>(*host)] = {join("mapping ", ++mappings), bytes,
                                                     static_cast<char *>(*host)};
  return Success;
}

int Card::mapHost(void **device, void *host, unsigned flags) {
  require(flags == 0, "the flags are reserved");
  require(locate(host).starts_with("mapping"), host, " is not mapped memory");
  *device = host;
  return Success;
}

int Card::upload(void *device, const void *host, std::size_t bytes, void *stream) {
  checkStream(stream);
  pending.push_back({contentsAt(device, bytes), host, bytes});
  log(join("upload ", bytes, " bytes to ", locate(device)));
  return Success;
}

int Card::download(void *host, const void *device, std::size_t bytes, void *stream) {
  checkStream(stream);
  pending.push_back({host, contentsAt(device, bytes), bytes});
  log(join("download ", bytes, " bytes from ", locate(device)));
  return Success;
}

int Card::createStream(void **stream, unsigned flags) {
  require(flags <= 1, "unknown flags ", flags);
  *stream = &streams.emplace_back();
  log(join("stream ", streams.size(), " on card ", ordinal));
  return Success;
}

int Card::synchronize(void *stream) {
  checkStream(stream);
  finishCopies();
  log("wait");
  return Success;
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
  checkStream(stream);
  require(std::ranges::min(blocks) > 0 && blocks[0] <= INT32_MAX && blocks[1] <= UINT16_MAX &&
              blocks[2] <= UINT16_MAX,
          "no grid can have ", describe(blocks), " blocks");
  require(std::ranges::min(threads) > 0 && std::ranges::max(threads) <= 1024 &&
              threads[0] * threads[1] * threads[2] <= 1024,
          "no block can have ", describe(threads), " threads");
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

void Card::checkStream(void *stream) const {
  require(std::ranges::any_of(streams, [&](const char &own) { return &own == stream; }),
          "the stream is not one of the current card, ", ordinal);
}

void Card::finishCopies() {
  for (const Copy &copy : pending)
    std::memcpy(copy.to, copy.from, copy.bytes);
  pending.clear();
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

std::size_t elfBytes(const void *image) {
  require(std::memcmp(image, ELFMAG, SELFMAG) == 0, "the image is not an ELF file");
  Elf64_Ehdr header;
  std::memcpy(&header, image, sizeof header);
  return std::max(header.e_shoff + header.e_shnum * sizeof(Elf64_Shdr),
                  header.e_phoff + header.e_phnum * sizeof(Elf64_Phdr));
}

} // namespace gpuc::mock
