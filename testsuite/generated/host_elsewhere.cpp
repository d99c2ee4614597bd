// The steps that a generated host program takes outside its own file. PLACE names a `Place`.
#include "testsuite/generated/host_steps.h"

#ifndef PLACE
#define PLACE OtherFile
#endif

namespace generated {

template <Place, Step &Callee> Word at(Span y, Span x, Word k) { return Callee(y, x, k); }

template <Place> Word callBack(Step *step, Span y, Span x, Word k) {
  y[k % y.size()] += x[k % x.size()];
  k += step(y, x, k);
  return k + throughFile(y, x, k) + (y[y.size() / 2] += k);
}

template <Place> void regrow(Vector &words, std::size_t size) {
  words.resize(size, words.back());
  words.shrink_to_fit();
}

template <Place>
void runTogether(void (*first)(void *), void *firstState, void (*second)(void *),
                 void *secondState) {
  const std::jthread one([=] { first(firstState); }), other([=] { second(secondState); });
}

template <Place Where>
Worker<Where>::Worker()
    : thread([this] {
        for (State seen; (seen = state.load()) != State::Ended; std::this_thread::yield()) {
          if (seen == State::Busy) {
            task.k = task.step(task.y, task.x, task.k);
            task.k += task.y[task.y.size() / 2]++;
            state = State::Idle;
          }
        }
      }) {}

template <Place Where> Worker<Where>::~Worker() {
  state = State::Ended;
  thread.join();
}

constexpr Place here = Place::PLACE;

template Word at<here, peek>(Span, Span, Word);
template Word at<here, poke>(Span, Span, Word);
template Word at<here, scale>(Span, Span, Word);
template Word at<here, backwards>(Span, Span, Word);
template Word at<here, chase>(Span, Span, Word);
template Word at<here, duplicate>(Span, Span, Word);
template Word at<here, throughFile>(Span, Span, Word);
template Word at<here, toss>(Span, Span, Word);
#ifndef WITHOUT_KERNELS
template Word at<here, add>(Span, Span, Word);
template Word at<here, blur>(Span, Span, Word);
template Word at<here, paint>(Span, Span, Word);
template Word at<here, total>(Span, Span, Word);
#endif
template Word callBack<here>(Step *, Span, Span, Word);
template void regrow<here>(Vector &, std::size_t);
template void runTogether<here>(void (*)(void *), void *, void (*)(void *), void *);
template class Worker<here>;

} // namespace generated
