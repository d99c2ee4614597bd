// Chooses between the host and the device for a launch that is offered.
//
// It is the rule for renting skis: data moves once the time that the host has lost on it would have
// paid for the move, so a run takes two or three times as long as the better fixed choice at worst.
// In a loop whose length is known, what the host would still lose counts too.
#pragma once

#include "runtime/launch/prospect.h"

#include <unordered_map>

namespace gpuc::runtime {

inline constexpr const char *noPromise =
    "it promises nothing, as with one thread, and gpuc cannot show that its order does not matter";

/// Notes whether an offered launch rests on its caller's promise. Throws a `gpuc::error` if it
/// does, and has got none.
void checkPromise(const Request &request, const Judgement &judgement);

/// What one place in the source knows of the counted loop around it (codegen/host/rounds.h).
class Foresight {
public:
  /// Takes the last announcement, which counts only if it is one less than at this place's last
  /// call.
  void beginRound(std::uint64_t later);
  /// Returns what the later rounds will gain, if the last one has had the same gain as this.
  [[nodiscard]] double laterGain(double gain) const;
  void noteOnHost(double gain) { currentGain = gain; }
  /// If the data comes back after that, the loop uses it on the host too.
  void noteOnDevice() { isSpent = true; }

private:
  std::uint64_t rounds = 0;
  /// Both are 0 for a round that has had no launch on the host.
  double lastGain = 0, currentGain = 0;
  bool isSpent = false;
};

/// Each host thread has one.
class Chooser {
public:
  /// The next launch is to be chosen for. Its call has further launches, which spend about
  /// `laterWork` instructions in all.
  void begin(double laterWork, bool isDeviceOpen, Foresight &ofPlace) {
    foresight = &ofPlace;
    isDecided = false;
    later = laterWork;
    isOpen = isDeviceOpen;
  }

  /// These two return false if the launch should not go on as it is. After the second, it must
  /// start again on the other side, where they return true.
  bool allowsRepeat(const Card &card, const Prospect &earlier);
  bool accepts(const Request &request, const Judgement &judgement, ThreadMemory &memory);

  [[nodiscard]] const Prospect &prospect() const { return latest; }

private:
  [[nodiscard]] bool prefersDevice(const Prospect &prospect) const;
  [[nodiscard]] double lossOn(std::uintptr_t data) const;
  void noteOnDevice(double gain);
  void noteOnHost(const Prospect &prospect);

  bool isDecided = false;
  bool isOpen = false;
  double later = 0;
  Foresight *foresight = nullptr;
  Prospect latest;
  /// The host has lost so much on the data that starts at each address. A later block at that
  /// address has another mark, and starts afresh.
  struct Loss {
    unsigned mark = 0;
    double seconds = 0;
  };
  std::unordered_map<std::uintptr_t, Loss> losses;
  /// It has lost so much on all data, before the device was opened.
  double earlyLoss = 0;
  /// What the device has gained lately lets small launches stay there, beside the large ones.
  double patience = 0;
};

} // namespace gpuc::runtime
